# Needs the Gateway API and a controller for it. With a Gateway of your own, keep only the route and name it there.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: git-mcp
spec:
  gatewayClassName: example # one of `kubectl get gatewayclass`
  listeners:
    - name: https
      protocol: HTTPS
      port: 443
      hostname: git-mcp.example.com
      tls:
        certificateRefs: [{ name: git-mcp-tls }]
---
# Only these paths are published. Prometheus scrapes /metrics from each pod.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: git-mcp-gateway
spec:
  parentRefs: [{ name: git-mcp }]
  hostnames: [git-mcp.example.com]
  rules:
    - matches:
        - path: { type: Exact, value: /mcp }
        - path: { type: PathPrefix, value: /git }
        - path: { type: Exact, value: /webhook }
        - path: { type: PathPrefix, value: /console }
        - path: { type: Exact, value: /health }
        - path: { type: Exact, value: /ready }
        - path: { type: PathPrefix, value: /.well-known/oauth-protected-resource }
      # Above transfer_timeout.
      timeouts: { request: 630s }
      backendRefs: [{ name: git-mcp-gateway, port: 8787 }]
    # With more than one replica this needs sticky routing: see docs/deployment.md.
    - matches:
        - path: { type: Exact, value: /sse }
      # A stream has no end.
      timeouts: { request: 0s }
      backendRefs: [{ name: git-mcp-gateway, port: 8787 }]
