# docs/configuration.md describes every key.
mode: remote-write # the ceiling for everyone
# The public name, and the one by which Prometheus scrapes.
allowed_hosts: [git-mcp.example.com, gateway, localhost]

repositories:
  web:
    url: https://git.example.com/team/web.git
    fetch_every: 5m
    # credentials: { token_file: /secrets/web-token }
# `git-mcp-gateway token create NAME --config FILE` gives each a token.
principals:
  review-bot:
    mode: read
    repositories: ["*"]
  build-agent:
    mode: remote-write
    repositories: [web]
    branches: ["agent/*"]
    author:
      name: Build Agent
      email: agent@example.com
  prometheus:
    metrics: true

# oidc:
#   issuer: https://id.example.com
#   audience: https://git-mcp.example.com/mcp
#   groups:
#     engineering: { mode: local-write, repositories: ["*"] }
