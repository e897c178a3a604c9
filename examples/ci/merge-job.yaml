# Joins the shards of indexed-job.yaml. It fails if an expectation is not met, or a shard is missing.
apiVersion: batch/v1
kind: Job
metadata:
  name: churnsim-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: merge
          image: churnsim-with-scenarios
          command: [sh, -c, "churnsim merge /reports/shards/* --out /reports/merged"]
          volumeMounts:
            - { name: reports, mountPath: /reports }
      volumes:
        - name: reports
          persistentVolumeClaim: { claimName: churnsim-reports }
