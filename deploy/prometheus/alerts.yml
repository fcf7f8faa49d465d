# docs/operations.md says what to do about each.
groups:
  - name: git-mcp-gateway
    rules:
      - alert: GitMcpDown
        expr: up{job="git-mcp-gateway"} == 0 or absent(up{job="git-mcp-gateway"})
        for: 2m
        labels: { severity: page }
        annotations:
          summary: A gateway cannot be scraped

      # A caller's mistakes, such as an unknown revision, are not the gateway's faults.
      - alert: GitMcpFaults
        expr: |
          sum(rate(git_mcp_calls_total{tool!~"task:.*", outcome=~"internal|worker_died|io_failed|timeout|stalled|unavailable"}[5m]))
            / sum(rate(git_mcp_calls_total{tool!~"task:.*"}[5m])) > 0.05
        for: 10m
        labels: { severity: page }
        annotations:
          summary: More than 5% of calls fail through no fault of the caller

      - alert: GitMcpSaturated
        expr: histogram_quantile(0.95, sum by (instance, le) (rate(git_mcp_queue_wait_seconds_bucket[5m]))) > 2.5
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Calls wait more than 2.5 s before they start

      - alert: GitMcpRedisDown
        expr: git_mcp_store_up == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: Redis cannot be used, so confirmations are refused

      - alert: GitMcpReloadFailed
        expr: git_mcp_config_reload_ok == 0
        labels: { severity: page }
        annotations:
          summary: The config file was refused, so a token revoked in it still works

      - alert: GitMcpFetchFailing
        expr: max by (repository) (git_mcp_repository_fetch_ok) == 0
        for: 30m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.repository }} cannot be cloned or fetched"

      - alert: GitMcpFailedLogins
        expr: sum(rate(git_mcp_refusals_total{reason="unauthenticated"}[5m])) * 60 > 10
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: More than 10 requests a minute come with a bad token or none

      - alert: GitMcpCloneBehind
        expr: max by (repository) (git_mcp_repository_behind) == 1
        for: 1h
        labels: { severity: ticket }
        annotations:
          summary: "The checkout of {{ $labels.repository }} is held back"

      - alert: GitMcpDiskLow
        expr: min(git_mcp_repository_disk_free_bytes / git_mcp_repository_disk_size_bytes) < 0.1
        for: 30m
        labels: { severity: ticket }
        annotations:
          summary: A disk that holds repositories is over 90% full

      - alert: GitMcpDiskFull
        expr: count(git_mcp_repository_disk_free_bytes < git_mcp_repository_disk_reserve_bytes) > 0
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Writes are refused for lack of disk space

      - alert: GitMcpManyWorktrees
        expr: max by (repository) (git_mcp_repository_worktrees) > 200
        for: 1h
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.repository }} has more than 200 worktrees"

      - alert: GitMcpSnapshotsDropped
        expr: sum(increase(git_mcp_snapshots_dropped_early_total[6h])) > 0
        labels: { severity: ticket }
        annotations:
          summary: Snapshots have passed their total limit, so some writes can no longer be undone

      - alert: GitMcpTransfersStalling
        expr: sum(increase(git_mcp_transfers_stalled_total[30m])) > 3
        labels: { severity: ticket }
        annotations:
          summary: More than 3 transfers have stalled in 30 minutes

      - alert: GitMcpBusy
        expr: |
          sum(rate(git_mcp_calls_total{tool!~"task:.*", outcome="busy"}[5m]))
            / sum(rate(git_mcp_calls_total{tool!~"task:.*"}[5m])) > 0.05
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: More than 5% of calls are told to retry

      - alert: GitMcpWriteFlood
        expr: sum by (principal) (rate(git_mcp_principal_writes_total{principal!~"gateway:schedule|[(]other[)]"}[5m])) * 60 > 120
        for: 30m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.principal }} has made over 120 writes a minute for 30 minutes"

      - alert: GitMcpServingStale
        expr: sum(increase(git_mcp_plain_git_stale_total[10m])) > 0
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: Sandboxes get old refs and cannot push, because a git host is out of reach

      - alert: GitMcpClonesWaiting
        expr: git_mcp_plain_git_waiting > 0
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: Clones and pushes have been waiting for a place for 15 minutes
