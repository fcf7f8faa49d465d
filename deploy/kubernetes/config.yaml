# docs/configuration.md describes every key. The Deployment sets allowed_hosts, trust_proxy and redis_url.
mode: remote-write # the ceiling for everyone
toolsets: [agent] # the short list for coding agents; without this line, every tool is offered
watch_config: true # a change to this file needs no restart
remove_idle_worktrees: 7d # only those with no unpushed or uncommitted work
workers: 2
public_url: https://git-mcp.example.com
# webhook_secret_file: /secrets/webhook

repositories:
  web:
    url: https://git.example.com/team/web.git
    # credentials: { token_file: /secrets/web-token }
# `git-mcp-gateway token create NAME --config FILE` gives each a token.
principals:
  review-bot:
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
