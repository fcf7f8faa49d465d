apiVersion: apps/v1
kind: Deployment
metadata:
  name: git-mcp-gateway
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: git-mcp-gateway }
  template:
    metadata:
      labels: { app: git-mcp-gateway }
    spec:
      automountServiceAccountToken: false
      # A Service's name would otherwise become variables that start GIT_MCP_.
      enableServiceLinks: false
      # A little more than transfer_timeout, so that a push in flight finishes.
      terminationGracePeriodSeconds: 630
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: gateway
          image: git-mcp-gateway
          ports:
            - { name: http, containerPort: 8787 }
          env:
            - { name: GIT_MCP_CONFIG, value: /config/gateway.yaml }
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            # Prometheus scrapes each pod by its address.
            - { name: GIT_MCP_ALLOWED_HOSTS, value: "git-mcp.example.com,$(POD_IP)" }
            # Narrow this to the addresses of your Gateway's proxies.
            - { name: GIT_MCP_TRUST_PROXY, value: 10.0.0.0/8 }
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: { name: git-mcp-redis, key: password }
            - { name: GIT_MCP_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@git-mcp-redis:6379" }
          readinessProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The proxy must learn that the pod is going before its port closes.
            preStop:
              exec:
                command: [sleep, "10"]
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 3Gi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: config, mountPath: /config, readOnly: true }
            - { name: secrets, mountPath: /secrets, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: cache, mountPath: /cache }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: git-mcp-gateway }
        - name: secrets
          secret: { secretName: git-mcp-credentials, optional: true, defaultMode: 288 } # 0440
        - name: data
          persistentVolumeClaim: { claimName: git-mcp-data }
        - name: cache
          # max_cache_bytes, and room for the packs that are being sent.
          emptyDir: { sizeLimit: 8Gi }
        - name: tmp
          emptyDir: {}
---
# Holds unpushed work. Its file locks must hold between nodes: see docs/deployment.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: git-mcp-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 50Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: git-mcp-gateway
  labels: { app: git-mcp-gateway }
spec:
  selector: { app: git-mcp-gateway }
  ports:
    - { name: http, port: 8787, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: git-mcp-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: git-mcp-gateway }
