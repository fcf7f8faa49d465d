# Nothing in Redis has to survive, so it has no volume.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: git-mcp-redis
spec:
  replicas: 1
  # Two at once would each hold half of the confirmations.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: git-mcp-redis }
  template:
    metadata:
      labels: { app: git-mcp-redis }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: redis
          image: redis:7.2
          # A snapshot could bring a used confirmation back.
          args: [--save, "", --maxmemory, 128mb, --maxmemory-policy, volatile-lru, --requirepass, $(REDIS_PASSWORD)]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: { name: git-mcp-redis, key: password }
          ports:
            - { name: redis, containerPort: 6379 }
          readinessProbe:
            tcpSocket: { port: redis }
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { memory: 256Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: git-mcp-redis
spec:
  selector: { app: git-mcp-redis }
  ports:
    - { name: redis, port: 6379, targetPort: redis }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: git-mcp-redis
spec:
  podSelector:
    matchLabels: { app: git-mcp-redis }
  ingress:
    - from:
        - podSelector:
            matchLabels: { app: git-mcp-gateway }
      ports:
        - { port: 6379 }
