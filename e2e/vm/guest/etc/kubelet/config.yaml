apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509: { clientCAFile: /etc/kubelet/ca.crt }
  webhook: { enabled: false }
authorization: { mode: AlwaysAllow }
tlsCertFile: /etc/kubelet/serving.crt
tlsPrivateKeyFile: /etc/kubelet/serving.key
staticPodPath: /etc/kubelet/static
cgroupDriver: cgroupfs
makeIPTablesUtilChains: false
runtimeRequestTimeout: 10m
evictionHard: { memory.available: 1Mi }
# These spare the emulated processor.
localStorageCapacityIsolation: false
nodeStatusUpdateFrequency: 1m
syncFrequency: 5m
