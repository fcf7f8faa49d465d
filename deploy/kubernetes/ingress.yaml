# The annotations are ingress-nginx's. Another controller needs the same four settings in its own words.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: git-mcp-gateway
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "630"
    nginx.ingress.kubernetes.io/proxy-body-size: 2m
    # Only for /sse, whose posts must reach the replica that holds the stream.
    nginx.ingress.kubernetes.io/upstream-hash-by: $remote_addr
spec:
  ingressClassName: nginx
  tls:
    - { hosts: [git-mcp.example.com], secretName: git-mcp-tls }
  rules:
    - host: git-mcp.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: git-mcp-gateway
                port: { name: http }
