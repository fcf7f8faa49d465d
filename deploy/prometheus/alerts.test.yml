# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a replica that stays down, but not a restart
    interval: 1m
    input_series:
      - { series: 'up{job="git-mcp-gateway", instance="a"}', values: 1 0 1 1 0 0 0 }
    alert_rule_test:
      - { alertname: GitMcpDown, eval_time: 1m, exp_alerts: [] }
      - alertname: GitMcpDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: page, job: git-mcp-gateway, instance: a }
            exp_annotations: { summary: A gateway cannot be scraped }

  - name: no replica at all
    interval: 1m
    input_series: []
    alert_rule_test:
      - alertname: GitMcpDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: page, job: git-mcp-gateway }
            exp_annotations: { summary: A gateway cannot be scraped }

  - name: faults, but not callers' mistakes or scheduled work
    interval: 1m
    input_series:
      - { series: 'git_mcp_calls_total{tool="git_log", outcome="ok"}', values: 0+60x40 }
      - { series: 'git_mcp_calls_total{tool="git_log", outcome="not_found"}', values: 0+30x40 }
      - { series: 'git_mcp_calls_total{tool="task:fetch", outcome="timeout"}', values: 0+30x40 }
      - { series: 'git_mcp_calls_total{tool="git_log", outcome="timeout"}', values: 0x20 10+10x19 }
    alert_rule_test:
      - { alertname: GitMcpFaults, eval_time: 20m, exp_alerts: [] }
      - alertname: GitMcpFaults
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations: { summary: More than 5% of calls fail through no fault of the caller }

  - name: only the replica whose calls wait
    interval: 1m
    input_series:
      - { series: 'git_mcp_queue_wait_seconds_bucket{instance="a", le="2.5"}', values: 0+99x20 }
      - { series: 'git_mcp_queue_wait_seconds_bucket{instance="b", le="2.5"}', values: 0+50x20 }
      - { series: 'git_mcp_queue_wait_seconds_bucket{instance="a", le="5"}', values: 0+100x20 }
      - { series: 'git_mcp_queue_wait_seconds_bucket{instance="b", le="5"}', values: 0+100x20 }
      - { series: 'git_mcp_queue_wait_seconds_bucket{instance="a", le="+Inf"}', values: 0+100x20 }
      - { series: 'git_mcp_queue_wait_seconds_bucket{instance="b", le="+Inf"}', values: 0+100x20 }
    alert_rule_test:
      - alertname: GitMcpSaturated
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: ticket, instance: b }
            exp_annotations: { summary: Calls wait more than 2.5 s before they start }

  - name: Redis and the config file
    interval: 1m
    input_series:
      - { series: git_mcp_store_up, values: 1 0 1 0 0 0 }
      - { series: git_mcp_config_reload_ok, values: 1 0 1 1 1 1 }
    alert_rule_test:
      - { alertname: GitMcpRedisDown, eval_time: 1m, exp_alerts: [] }
      - alertname: GitMcpRedisDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations: { summary: "Redis cannot be used, so confirmations are refused" }
      - alertname: GitMcpReloadFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations: { summary: "The config file was refused, so a token revoked in it still works" }
      - { alertname: GitMcpReloadFailed, eval_time: 2m, exp_alerts: [] }

  - name: a repository that no replica can fetch
    interval: 1m
    input_series:
      - { series: 'git_mcp_repository_fetch_ok{repository="web", instance="a"}', values: 0x40 }
      - { series: 'git_mcp_repository_fetch_ok{repository="api", instance="a"}', values: 0x40 }
      - { series: 'git_mcp_repository_fetch_ok{repository="api", instance="b"}', values: 1x40 }
    alert_rule_test:
      - { alertname: GitMcpFetchFailing, eval_time: 20m, exp_alerts: [] }
      - alertname: GitMcpFetchFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: ticket, repository: web }
            exp_annotations: { summary: web cannot be cloned or fetched }

  - name: a steady run of failed logins
    interval: 1m
    input_series:
      - { series: 'git_mcp_refusals_total{reason="unauthenticated"}', values: 0+2x20 60+20x29 }
    alert_rule_test:
      - { alertname: GitMcpFailedLogins, eval_time: 20m, exp_alerts: [] }
      - alertname: GitMcpFailedLogins
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations: { summary: More than 10 requests a minute come with a bad token or none }
