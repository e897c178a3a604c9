---
# What the official chart sets up with `client.enabled`.
kind: DaemonSet
metadata: { name: consul-client }
spec:
  template:
    metadata: { labels: { component: client } }
    spec:
      terminationGracePeriodSeconds: 10
      volumes: [{ name: data, emptyDir: {} }]
      containers:
        - name: consul
          image: consul:VERSION
          env: [{ name: NODE, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }]
          args: [agent, -node=$(NODE), -hcl=leave_on_terminate=true, JOINS]
          volumeMounts: [{ name: data, mountPath: /consul/data }]
          readinessProbe:
            exec: { command: [sh, -ec, "curl localhost:8500/v1/status/leader | grep -E '\".+\"'"] }
