# What the official chart sets up for servers by default, from 1.4.0. The words in capitals are filled in.
kind: StatefulSet
metadata: { name: consul-server }
spec:
  replicas: REPLICAS
  serviceName: consul-server
  podManagementPolicy: Parallel
  volumeClaimTemplates: [{ metadata: { name: data } }]
  template:
    metadata: { labels: &labels { component: server } }
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - { topologyKey: kubernetes.io/hostname, labelSelector: { matchLabels: *labels } }
      volumes: [{ name: config, configMap: { name: consul-server-config } }]
      containers:
        - name: consul
          image: consul:VERSION
          args: [agent]
          volumeMounts: [{ name: data, mountPath: /consul/data }, { name: config, mountPath: /consul/config }]
          readinessProbe:
            exec: { command: [sh, -ec, "curl localhost:8500/v1/status/leader | grep -E '\".+\"'"] }
            initialDelaySeconds: 5
            periodSeconds: 3
            failureThreshold: 2
---
kind: ConfigMap
metadata: { name: consul-server-config }
data:
  server.hcl: |
    server = true
    bootstrap_expect = REPLICAS
    retry_join = ["consul-server"]
    leave_on_terminate = true
    autopilot { min_quorum = QUORUM, disable_upgrade_migration = true }
---
kind: Service
metadata: { name: consul-server }
spec: { clusterIP: None, publishNotReadyAddresses: true, selector: { component: server } }
---
kind: PodDisruptionBudget
metadata: { name: consul-server }
spec: { maxUnavailable: SPARE, selector: { matchLabels: { component: server } } }
