# What the official chart sets up with `server.ha.raft.enabled`, and a `retry_join`. The words in capitals are filled in.
kind: StatefulSet
metadata: { name: vault }
spec:
  replicas: REPLICAS
  serviceName: vault-internal
  podManagementPolicy: Parallel
  updateStrategy: { type: OnDelete }
  volumeClaimTemplates: [{ metadata: { name: data } }]
  template:
    metadata: { labels: &labels { component: server } }
    spec:
      terminationGracePeriodSeconds: 10
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - { topologyKey: kubernetes.io/hostname, labelSelector: { matchLabels: *labels } }
      volumes: [{ name: config, configMap: { name: vault-config } }]
      containers:
        - name: vault
          image: vault:VERSION
          args: [server]
          env: [{ name: VAULT_CLUSTER_ADDR, value: "https://$(HOSTNAME).vault-internal:8201" }]
          volumeMounts: [{ name: data, mountPath: /vault/data }, { name: config, mountPath: /vault/config }]
          lifecycle: { preStop: { sleep: { seconds: 5 } } }
          readinessProbe:
            exec: { command: [vault, status] }
            initialDelaySeconds: 5
            periodSeconds: 5
            failureThreshold: 2
---
kind: ConfigMap
metadata: { name: vault-config }
data:
  vault.hcl: |
    disable_mlock = true
    storage "raft" {
      path = "/vault/data"
      retry_join { leader_api_addr = "http://vault-internal" }
    }
---
kind: Service
metadata: { name: vault-internal }
spec: { clusterIP: None, publishNotReadyAddresses: true, selector: { component: server } }
---
kind: PodDisruptionBudget
metadata: { name: vault }
spec: { maxUnavailable: SPARE, selector: { matchLabels: { component: server } } }
