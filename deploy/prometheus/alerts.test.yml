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

  - name: a clone that stays behind, but not one that catches up
    interval: 1m
    input_series:
      - { series: 'git_mcp_repository_behind{repository="web"}', values: 1x70 }
      - { series: 'git_mcp_repository_behind{repository="api"}', values: 1x30 0 1x38 }
    alert_rule_test:
      - { alertname: GitMcpCloneBehind, eval_time: 59m, exp_alerts: [] }
      - alertname: GitMcpCloneBehind
        eval_time: 65m
        exp_alerts:
          - exp_labels: { severity: ticket, repository: web }
            exp_annotations: { summary: "The checkout of web is held back" }

  - name: a disk that fills, once for all its repositories
    interval: 1m
    input_series:
      - { series: 'git_mcp_repository_disk_free_bytes{repository="web"}', values: 200x40 90x40 }
      - { series: 'git_mcp_repository_disk_free_bytes{repository="api"}', values: 200x40 90x40 }
      - { series: 'git_mcp_repository_disk_size_bytes{repository="web"}', values: 1000x81 }
      - { series: 'git_mcp_repository_disk_size_bytes{repository="api"}', values: 1000x81 }
    alert_rule_test:
      - { alertname: GitMcpDiskLow, eval_time: 60m, exp_alerts: [] }
      - alertname: GitMcpDiskLow
        eval_time: 75m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations: { summary: "A disk that holds repositories is over 90% full" }

  - name: a disk below its reserve
    interval: 1m
    input_series:
      - { series: 'git_mcp_repository_disk_free_bytes{repository="web"}', values: 21x10 19x10 }
      - { series: 'git_mcp_repository_disk_reserve_bytes{repository="web"}', values: 20x21 }
    alert_rule_test:
      - { alertname: GitMcpDiskFull, eval_time: 10m, exp_alerts: [] }
      - alertname: GitMcpDiskFull
        eval_time: 18m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations: { summary: "Writes are refused for lack of disk space" }

  - name: worktrees that pile up, counted once for all replicas
    interval: 1m
    input_series:
      - { series: 'git_mcp_repository_worktrees{repository="web"}', values: 150+1x120 }
      - { series: 'git_mcp_repository_worktrees{repository="api", instance="a"}', values: 150x120 }
      - { series: 'git_mcp_repository_worktrees{repository="api", instance="b"}', values: 150x120 }
    alert_rule_test:
      - { alertname: GitMcpManyWorktrees, eval_time: 100m, exp_alerts: [] }
      - alertname: GitMcpManyWorktrees
        eval_time: 115m
        exp_alerts:
          - exp_labels: { severity: ticket, repository: web }
            exp_annotations: { summary: "web has more than 200 worktrees" }

  - name: a snapshot that is dropped early
    interval: 1m
    input_series:
      - { series: "git_mcp_snapshots_dropped_early_total", values: 0x10 1x10 }
    alert_rule_test:
      - { alertname: GitMcpSnapshotsDropped, eval_time: 10m, exp_alerts: [] }
      - alertname: GitMcpSnapshotsDropped
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations:
              { summary: "Snapshots have passed their total limit, so some writes can no longer be undone" }

  - name: transfers that keep stalling, but not one
    interval: 1m
    input_series:
      - { series: "git_mcp_transfers_stalled_total", values: 0x10 1x30 2+1x10 }
    alert_rule_test:
      - { alertname: GitMcpTransfersStalling, eval_time: 35m, exp_alerts: [] }
      - alertname: GitMcpTransfersStalling
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations: { summary: "More than 3 transfers have stalled in 30 minutes" }

  - name: busy answers to callers, but not to scheduled work
    interval: 1m
    input_series:
      - { series: 'git_mcp_calls_total{tool="git_commit", outcome="ok"}', values: 0+60x50 }
      - { series: 'git_mcp_calls_total{tool="task:fetch", outcome="busy"}', values: 0+30x50 }
      - { series: 'git_mcp_calls_total{tool="git_commit", outcome="busy"}', values: 0x20 10+10x29 }
    alert_rule_test:
      - { alertname: GitMcpBusy, eval_time: 20m, exp_alerts: [] }
      - alertname: GitMcpBusy
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations: { summary: "More than 5% of calls are told to retry" }

  - name: one principal that writes without end, but not everyone else together
    interval: 1m
    input_series:
      - { series: 'git_mcp_principal_writes_total{principal="looping"}', values: 0+200x40 }
      - { series: 'git_mcp_principal_writes_total{principal="steady"}', values: 0+60x40 }
      - { series: 'git_mcp_principal_writes_total{principal="(other)"}', values: 0+500x40 }
    alert_rule_test:
      - { alertname: GitMcpWriteFlood, eval_time: 20m, exp_alerts: [] }
      - alertname: GitMcpWriteFlood
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: ticket, principal: looping }
            exp_annotations: { summary: "looping has made over 120 writes a minute for 30 minutes" }

  - name: plain git during an outage of the host, and with too few places
    interval: 1m
    input_series:
      - { series: git_mcp_plain_git_stale_total, values: 0x20 1+1x30 }
      - { series: git_mcp_plain_git_waiting, values: 3x5 0x15 4x30 }
    alert_rule_test:
      - { alertname: GitMcpServingStale, eval_time: 25m, exp_alerts: [] }
      - { alertname: GitMcpClonesWaiting, eval_time: 25m, exp_alerts: [] }
      - alertname: GitMcpServingStale
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations: { summary: "Sandboxes get old refs and cannot push, because a git host is out of reach" }
      - alertname: GitMcpClonesWaiting
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations: { summary: Clones and pushes have been waiting for a place for 15 minutes }
