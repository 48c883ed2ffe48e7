# Prometheus alert rules for memory leaks. docs/prometheus.md explains them.
groups:
  - name: caulk
    interval: 5m
    rules:
      # Anonymous memory, since the working set also holds page cache, which causes no kill.
      # A container that is scraped twice counts once.
      - record: namespace_pod_container:container_memory_rss:max
        expr: max by (cluster, namespace, pod, container) (container_memory_rss{container!="", container!="POD"})

      # A native sidecar is an init container to kube-state-metrics.
      - record: namespace_pod_container:memory_limit_bytes:max
        expr: |
          max by (cluster, namespace, pod, container) (kube_pod_container_resource_limits{resource="memory"} > 0)
          or
          max by (cluster, namespace, pod, container) (kube_pod_init_container_resource_limits{resource="memory"} > 0)
          or
          max by (cluster, namespace, pod, container) (container_spec_memory_limit_bytes{container!="", container!="POD"} > 0)

      # The lows of three hours, set beside the same hours on the two days before, rose on both
      # days, and that pace meets the limit within two more. A daily cycle, a spike, a warm-up and
      # a single step do not do that.
      - alert: ContainerWillReachMemoryLimit
        expr: |
          (
            min_over_time(namespace_pod_container:container_memory_rss:max[3h])
              + 2 * (
                min_over_time(namespace_pod_container:container_memory_rss:max[3h])
                - min_over_time(namespace_pod_container:container_memory_rss:max[3h] offset 1d)
              )
            > namespace_pod_container:memory_limit_bytes:max
          )
          and
          (
            min_over_time(namespace_pod_container:container_memory_rss:max[3h])
            > 1.02 * min_over_time(namespace_pod_container:container_memory_rss:max[3h] offset 1d)
          )
          and
          (
            min_over_time(namespace_pod_container:container_memory_rss:max[3h] offset 1d)
            > 1.02 * min_over_time(namespace_pod_container:container_memory_rss:max[3h] offset 2d)
          )
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} will reach its memory limit within two days."
          description: "caulk diagnose pod/{{ $labels.pod }} -n {{ $labels.namespace }} -c {{ $labels.container }} --prometheus URL"

      # A fast leak is killed before it has two days of history. Here the lows rose over the last
      # hour and the one before, memory is past 70% of the limit, and it meets it within three hours.
      - alert: ContainerWillReachMemoryLimitSoon
        expr: |
          (
            predict_linear(namespace_pod_container:container_memory_rss:max[1h], 3 * 3600)
            > namespace_pod_container:memory_limit_bytes:max
          )
          and
          (
            min_over_time(namespace_pod_container:container_memory_rss:max[15m])
            > 0.7 * namespace_pod_container:memory_limit_bytes:max
          )
          and
          (
            min_over_time(namespace_pod_container:container_memory_rss:max[15m] offset 1h)
            > 1.02 * min_over_time(namespace_pod_container:container_memory_rss:max[15m] offset 2h)
          )
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} will reach its memory limit within three hours."
          description: "caulk diagnose pod/{{ $labels.pod }} -n {{ $labels.namespace }} -c {{ $labels.container }} --for 2m"

      # The lows rose by 100 more than 2% on each of two days.
      - alert: GoroutinesKeepGrowing
        expr: |
          (
            min_over_time(go_goroutines[3h])
            > 1.02 * min_over_time(go_goroutines[3h] offset 1d) + 100
          )
          and
          (
            min_over_time(go_goroutines[3h] offset 1d)
            > 1.02 * min_over_time(go_goroutines[3h] offset 2d) + 100
          )
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The goroutines of {{ $labels.job }} at {{ $labels.instance }} have grown for two days."
          description: "caulk diagnose pod/{{ $labels.pod }} -n {{ $labels.namespace }}"
