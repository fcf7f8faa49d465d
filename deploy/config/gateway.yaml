# docs/configuration.md describes every key.
mode: remote-write # the ceiling for everyone
toolsets: [agent] # the short list for coding agents; without this line, every tool is offered
watch_config: true # a change to this file needs no restart
remove_idle_worktrees: 7d # only those with no unpushed or uncommitted work
# The public name, and the one by which Prometheus scrapes.
allowed_hosts: [git-mcp.example.com, gateway, localhost]
# console: true # docs/oversight.md describes the console and approvals
public_url: https://git-mcp.example.com
# webhook_secret_file: /secrets/webhook

repositories:
  web:
    url: https://git.example.com/team/web.git
    fetch_every: 5m
    # credentials: { token_file: /secrets/web-token }
    # approval: { branches: [main], paths: [".github/workflows/**"] }
# `git-mcp-gateway token create NAME --config FILE` gives each a token.
principals:
  review-bot:
    mode: read
    repositories: ["*"]
  build-agent:
    mode: remote-write
    repositories: [web]
    branches: ["agent/*"]
    # clone: true # plain git from a sandbox; see docs/sandbox.md
    max_worktrees: 20
    author:
      name: Build Agent
      email: agent@example.com
  prometheus:
    metrics: true

# oidc:
#   issuer: https://id.example.com
#   audience: https://git-mcp.example.com/mcp
#   groups:
#     engineering: { mode: local-write, repositories: ["*"], max_worktrees: 10 }
