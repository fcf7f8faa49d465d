# One gateway behind nginx, with Prometheus and Grafana. docs/deployment.md has the steps.
name: git-mcp-gateway

# Docker keeps a container's output for ever unless it is told otherwise.
x-logging: &logging
  driver: json-file
  options: { max-size: 20m, max-file: "5" }

services:
  gateway:
    build: ..
    image: git-mcp-gateway
    environment:
      GIT_MCP_CONFIG: /config/gateway.yaml
      GIT_MCP_AUDIT_LOG: /audit
      GIT_MCP_TRUST_PROXY: 172.29.87.2
    volumes:
      # The folder, not the file: `token create` replaces the file, which a mount of it would not show.
      - ./config:/config:ro
      - ./secrets/git:/secrets:ro
      - data:/data
      - cache:/cache # also holds each pack while plain git fetches it
      - audit:/audit
    mem_limit: 3g
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # A little more than transfer_timeout, so that a push in flight finishes.
    stop_grace_period: 630s
    restart: unless-stopped
    logging: *logging

  nginx:
    image: nginx:1.28
    depends_on:
      # nginx looks the gateway's address up only when it starts.
      gateway: { condition: service_healthy, restart: true }
    ports: ["443:443"]
    volumes:
      - ./nginx/nginx.conf:/etc/nginx/nginx.conf:ro
      - ./secrets/tls:/etc/nginx/tls:ro
    networks:
      default: { ipv4_address: 172.29.87.2 }
    restart: unless-stopped
    logging: *logging

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [prometheus_token]
    restart: unless-stopped
    logging: *logging

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana_password
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    secrets: [grafana_password]
    restart: unless-stopped
    logging: *logging

networks:
  default:
    ipam:
      # The other containers get addresses from the upper half, so none can take nginx's.
      config: [{ subnet: 172.29.87.0/24, ip_range: 172.29.87.128/25 }]

secrets:
  prometheus_token: { file: ./secrets/prometheus_token }
  grafana_password: { file: ./secrets/grafana_password }

volumes:
  data:
  cache:
  audit:
  prometheus:
  grafana:
