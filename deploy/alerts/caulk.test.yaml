# promtool test rules caulk.test.yaml
rule_files: [caulk.rules.yaml]
evaluation_interval: 5m
tests:
  - name: a slow leak alerts, and a step, a warm-up, a spike and a pod's total do not
    interval: 5m
    input_series:
      - series: container_memory_rss{namespace="a", pod="leak", container="app", job="one"}
        values: 300+0.7x720
      - series: container_memory_rss{namespace="a", pod="leak", container="app", job="two"}
        values: 300+0.7x720
      - series: container_memory_rss{namespace="a", pod="leak", container=""}
        values: 300+0.7x720
      - series: container_memory_rss{namespace="a", pod="roomy", container="app"}
        values: 100+0.1x720
      - series: container_memory_rss{namespace="a", pod="step", container="app"}
        values: 300+0x600 800+0x120
      - series: container_memory_rss{namespace="a", pod="warm-up", container="app"}
        values: 100+7x100 800+0x620
      - series: container_memory_rss{namespace="a", pod="spike", container="app"}
        values: 300+0x708 950+0x12
      - series: container_memory_rss{namespace="a", pod="daily", container="app"}
        values: 300+3x143 732-3x143 300+3x143 732-3x143 300+3x144
      - series: kube_pod_container_resource_limits{namespace="a", pod="leak", container="app", resource="memory"}
        values: 1000+0x720
      - series: container_spec_memory_limit_bytes{namespace="a", pod="leak", container=""}
        values: 1000+0x720
      - series: container_spec_memory_limit_bytes{namespace="a", pod="roomy", container="app"}
        values: 1000+0x720
      - series: container_spec_memory_limit_bytes{namespace="a", pod="step", container="app"}
        values: 1000+0x720
      - series: container_spec_memory_limit_bytes{namespace="a", pod="warm-up", container="app"}
        values: 1000+0x720
      - series: container_spec_memory_limit_bytes{namespace="a", pod="spike", container="app"}
        values: 1000+0x720
      - series: container_spec_memory_limit_bytes{namespace="a", pod="daily", container="app"}
        values: 1000+0x720
    alert_rule_test:
      - eval_time: 30h
        alertname: ContainerWillReachMemoryLimit
      - eval_time: 60h
        alertname: ContainerWillReachMemoryLimit
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, pod: leak, container: app}
            exp_annotations:
              summary: a/leak will reach its memory limit within two days.
              description: caulk diagnose pod/leak -n a -c app --prometheus URL
      - eval_time: 60h
        alertname: ContainerWillReachMemoryLimitSoon

  - name: a fast leak alerts within hours, unless there is no limit
    interval: 5m
    input_series:
      - series: container_memory_rss{namespace="a", pod="fast", container="app"}
        values: 100+15x55
      - series: container_spec_memory_limit_bytes{namespace="a", pod="fast", container="app"}
        values: 1000+0x55
      - series: container_memory_rss{namespace="a", pod="unlimited", container="app"}
        values: 100+15x55
      - series: container_spec_memory_limit_bytes{namespace="a", pod="unlimited", container="app"}
        values: 0+0x55
    alert_rule_test:
      - eval_time: 2h
        alertname: ContainerWillReachMemoryLimitSoon
      - eval_time: 4h30m
        alertname: ContainerWillReachMemoryLimitSoon
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a, pod: fast, container: app}
            exp_annotations:
              summary: a/fast will reach its memory limit within three hours.
              description: caulk diagnose pod/fast -n a -c app --for 2m

  - name: a native sidecar alerts by the limit of an init container
    interval: 5m
    input_series:
      - series: container_memory_rss{namespace="a", pod="fast", container="sidecar"}
        values: 100+15x55
      - series: kube_pod_init_container_resource_limits{namespace="a", pod="fast", container="sidecar", resource="memory"}
        values: 1000+0x55
    alert_rule_test:
      - eval_time: 4h30m
        alertname: ContainerWillReachMemoryLimitSoon
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a, pod: fast, container: sidecar}
            exp_annotations:
              summary: a/fast will reach its memory limit within three hours.
              description: caulk diagnose pod/fast -n a -c sidecar --for 2m

  - name: goroutines that pile up alert, and a step or a daily cycle does not
    interval: 5m
    input_series:
      - series: go_goroutines{job="op", instance="one", namespace="a", pod="leak"}
        values: 200+1x720
      - series: go_goroutines{job="op", instance="two", namespace="a", pod="step"}
        values: 200+0x500 2000+0x220
      - series: go_goroutines{job="op", instance="three", namespace="a", pod="daily"}
        values: 300+9x143 1596-9x143 300+9x143 1596-9x143 300+9x144
    alert_rule_test:
      - eval_time: 60h
        alertname: GoroutinesKeepGrowing
        exp_alerts:
          - exp_labels: {severity: warning, job: op, instance: one, namespace: a, pod: leak}
            exp_annotations:
              summary: The goroutines of op at one have grown for two days.
              description: caulk diagnose pod/leak -n a
