# Sweeps on 8 pods. Supply an image that has a shell, `churnsim` on its PATH and your scenarios in /scenarios, and
# the ReadWriteMany claim `churnsim-reports`. When this Job is complete, apply merge-job.yaml.
apiVersion: batch/v1
kind: Job
metadata:
  name: churnsim-sweep
spec:
  completionMode: Indexed
  completions: 8 # The same as SHARDS below.
  parallelism: 8
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: sweep
          image: churnsim-with-scenarios
          env:
            - { name: SHARDS, value: "8" }
          command:
            - sh
            - -c
            # Indexes count from 0, and shards from 1. Status 1 is a verdict, which a retry would only repeat.
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              churnsim run /scenarios --seeds 10000 --jobs 4 --shard "$shard/$SHARDS" --out "/reports/shards/$shard" || [ $? -eq 1 ]
          resources:
            requests: { cpu: "4", memory: 1Gi }
          volumeMounts:
            - { name: reports, mountPath: /reports }
      volumes:
        - name: reports
          persistentVolumeClaim: { claimName: churnsim-reports }
