# docs/configuration.md describes every key. The Deployment sets allowed_hosts, trust_proxy and redis_url.
mode: remote-write # the ceiling for everyone
workers: 2

repositories:
  web:
    url: https://git.example.com/team/web.git
    # credentials: { token_file: /secrets/web-token }
# `git-mcp-gateway token create NAME --config FILE` gives each a token.
principals:
  review-bot:
    repositories: ["*"]
  prometheus:
    metrics: true
