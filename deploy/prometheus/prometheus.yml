global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: git-mcp-gateway
    # Of a principal with `metrics: true` and no repositories, which can do nothing else.
    authorization:
      credentials_file: /run/secrets/prometheus_token
    static_configs:
      - targets: ["gateway:8787"]
