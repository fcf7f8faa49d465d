apiVersion: 1
providers:
  - name: git-mcp-gateway
    folder: git-mcp-gateway
    type: file
    options:
      path: /etc/grafana/dashboards
