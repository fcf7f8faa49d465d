import type { Config } from '../config/config.js'
import { requireRecentGit } from '../config/machine.js'
import { ConfigError, isLoopback } from '../config/values.js'
import { messageOf, systemErrorCode } from '../errors.js'
import { Gateway } from '../gateway/gateway.js'
import { Policy } from '../gateway/policy.js'
import { CALLS_PER_WORKER } from '../gateway/pool.js'
import type { Extension, HttpServer } from '../http/app.js'
import type { Services } from '../http/services.js'
import { TokenHolders } from '../http/token-use.js'
import { serveOverStdio } from '../mcp/stdio.js'
import { auditLog } from '../observability/audit.js'
import { Log } from '../observability/log.js'
import type { Metrics } from '../observability/metrics.js'
import type { CallRecord, Observer } from '../observability/record.js'
import { Redactor } from '../output/redact.js'
import type { Desk } from '../oversight/desk.js'
import { CacheKeeper } from '../repositories/cache-keeper.js'
import { RepositoryGauges } from '../repositories/gauges.js'
import { Schedule } from '../repositories/schedule.js'
import { Sweeper } from '../repositories/sweeper.js'
import { SCHEDULE_PRINCIPAL, UNAUDITED_TASKS } from '../repositories/task.js'
import { MemoryStore } from '../store/memory.js'
import type { Store } from '../store/store.js'
import { auditSink } from './audit-sink.js'
import { reloadOnChange } from './reload.js'

/** How long a client that has stopped reading may hold up the exit. */
const FLUSH_MS = 2000
/** How often the gateway looks for an approval that a crash or an outage left unsent. */
const RESUME_MS = 60_000

/** Starts the gateway, and stops it on a signal or when its client goes. */
export async function serve(load: (running?: Config) => Promise<Config>): Promise<void> {
  const config = await load()
  const redactor = new Redactor(config.gateway.tools.redactPatterns)
  const log = new Log(config.log.level, config.log.directory, redactor)
  const audit = auditLog(auditSink(config.log.auditFile, config.settings.audit_expiry), redactor)
  const observers: Observer[] = [(record) => isRoutine(record) || audit(record), (record) => log.onCall(record)]
  const observer: Observer = (record) => {
    for (const observe of observers) observe(record)
  }
  const store = await openStore(config.settings.redis_url, log)
  const gateway = new Gateway(config.gateway, new Policy(config.policy), store, observer, log.logger)
  requireRecentGit(config.gateway.tools.host)

  const sweeper = new Sweeper(gateway, log.logger)
  observers.push(({ trace }) => trace?.repository && sweeper.meet(trace.repository.root, trace.repository.commonDir))
  const caches = new CacheKeeper(gateway, log.logger)
  observers.push(({ trace }) => trace && caches.onCall(trace))

  const { notify_url: notifyUrl, public_url: publicUrl } = config.settings
  if (notifyUrl) observers.push((await import('../oversight/notify.js')).notifier(notifyUrl, gateway, log.logger))
  if (config.settings.console && publicUrl) gateway.consoleUrl = `${publicUrl}/console`
  let inForce = config
  let desk: Promise<Desk> | undefined
  const openDesk = (): Promise<Desk> => {
    desk ??= import('../oversight/desk.js').then(({ Desk }) => new Desk(gateway, () => inForce.http.accounts))
    return desk
  }
  const resumeApprovals = async (): Promise<void> => {
    if (stopping || !inForce.repositories.some(({ settings }) => settings.approval)) return
    await (await openDesk()).resume().catch((error) => log.logger.warn({ err: error }, 'approvals were not resumed'))
  }

  let http: HttpServer | undefined
  let schedule: Schedule | undefined
  let stopping = false
  const ending = new AbortController()
  const stop = async (reason: string): Promise<void> => {
    if (stopping) return
    stopping = true
    ending.abort()
    schedule?.follow([])
    sweeper.stop()
    caches.stop()
    gateway.executor.endWaits()
    await http?.close()
    await gateway.drain()
    await Promise.all([gateway.executor.pool.close(), store.close()])
    log.lifecycle.info(`shutting down reason=${reason}`)
    exitWhenFlushed(0)
  }
  process.on('SIGTERM', () => stop('sigterm'))
  process.on('SIGINT', () => (stopping ? process.exit(130) : stop('ctrl_c')))
  process.stderr.on('error', () => {})
  process.on('uncaughtException', (error) => {
    log.crash(error)
    log.lifecycle.info({ err: messageOf(error) }, 'shutting down reason=service_error')
    exitWhenFlushed(1)
  })

  if (config.stdio) {
    serveOverStdio(gateway, config.http.maxRequestBytes, stop)
    schedule = new Schedule(gateway, log.logger, undefined)
  } else {
    const metrics = await measure(gateway, store, observers)
    metrics.namePrincipals(namedPrincipals(config))
    sweeper.onDroppedEarly = (count) => metrics.onSnapshotsDroppedEarly(count)
    schedule = new Schedule(gateway, log.logger, new RepositoryGauges(metrics))
    const tokenHolders = new TokenHolders(config.dataDir, (message) => log.logger.warn(message))
    const services = { config: { ...config.http }, gateway, store, tokenHolders, metrics, observer, logger: log.logger }
    http = await listen(services, [
      ...(config.settings.console ? [consoleOf(services, openDesk)] : []),
      plainGit(services, config.settings.webhook_secret_file, ending.signal),
    ])
    // Any other address that it listens on need not be one that a person can open.
    if (config.settings.console && isLoopback(config.http.host) && config.http.trustProxy.length === 0)
      gateway.consoleUrl ??= `${http.url}/console`
    const lastReload = reloadOnChange(config, load, log, observer, (next) => {
      inForce = next
      gateway.policy = new Policy(next.policy)
      http?.reconfigure(next.http)
      metrics.namePrincipals(namedPrincipals(next))
      if (!stopping) schedule?.follow(next.repositories)
    })
    metrics.gauge('config_reload_ok', 'Whether the last reload succeeded', [], () => Number(lastReload.succeeded))
    // Past the log, whose files must not hold it.
    if (http.startToken) process.stderr.write(describeStartToken(http.url, http.startToken))
    log.lifecycle.info(`listening on ${http.url}/mcp in ${config.policy.mode} mode`)
    if (gateway.consoleUrl) log.lifecycle.info(`the console is at ${gateway.consoleUrl}`)
  }
  if (!stopping) schedule.follow(config.repositories)
  for (const { path, isRepository } of config.policy.roots) if (isRepository && !stopping) sweeper.meet(path)
  log.startHeartbeat()
  void resumeApprovals()
  setInterval(resumeApprovals, RESUME_MS).unref()
}

/** The gateway's own work that changes nothing and shows nobody anything. */
function isRoutine({ principal, tool = '' }: CallRecord): boolean {
  return principal === SCHEDULE_PRINCIPAL && UNAUDITED_TASKS.includes(tool)
}

function describeStartToken(url: string, token: string): string {
  const header = `Authorization: Bearer ${token}`
  return [
    'This system does not tell which user calls the port, so clients need this token. It is new at each start.',
    `  claude mcp add --transport http git "${url}/mcp?toolsets=agent" --header "${header}"`,
    `  In a JSON file, beside "url": "headers": { "Authorization": "Bearer ${token}" }`,
    '',
  ].join('\n')
}

function namedPrincipals({ http: { accounts } }: Config): string[] {
  return [SCHEDULE_PRINCIPAL, ...(accounts?.principals.keys() ?? [])]
}

// Ioredis, prom-client, Fastify and the console load only where they are used, which keeps them out of a stdio start.

async function openStore(redisUrl: string | undefined, log: Log): Promise<Store> {
  if (redisUrl === undefined) return new MemoryStore()
  const { RedisStore } = await import('../store/redis.js')
  return RedisStore.open(redisUrl, (cause) =>
    cause === undefined
      ? log.lifecycle.info('Redis is back')
      : log.logger.error({ cause }, 'Redis is down: limits are local, and confirmations are refused'),
  )
}

async function measure(
  { executor: { pool, admission } }: Gateway,
  store: Store,
  observers: Observer[],
): Promise<Metrics> {
  const { Metrics } = await import('../observability/metrics.js')
  const metrics = new Metrics()
  observers.push((record) => metrics.onCall(record))
  metrics.watchPool(() => ({
    workers: pool.threads.length,
    capacity: pool.size * CALLS_PER_WORKER,
    running: admission.running,
    waiting: admission.open - admission.running,
  }))
  metrics.gauge('store_up', '0 while Redis cannot be used', [], () => Number(store.problem === undefined))
  return metrics
}

function consoleOf(services: Services, openDesk: () => Promise<Desk>): Extension {
  return async (app, limits) => {
    const { serveConsole } = await import('../console/console.js')
    await serveConsole(app, services, limits, await openDesk())
  }
}

function plainGit(services: Services, secretFile: string | undefined, stopping: AbortSignal): Extension {
  return async (app, limits) => {
    const [{ Views }, { serveGit }, { serveWebhook }] = await Promise.all([
      import('../smart-http/views.js'),
      import('../smart-http/routes.js'),
      import('../smart-http/webhook.js'),
    ])
    const views = new Views(services.gateway, services.logger)
    await serveGit(app, services, limits, views, stopping)
    if (secretFile) await serveWebhook(app, services, limits, views, secretFile)
  }
}

async function listen(services: Services, extensions: Extension[]): Promise<HttpServer> {
  const { config } = services
  const { serveOverHttp } = await import('../http/app.js')
  return serveOverHttp(services, extensions).catch((error) => {
    if (!systemErrorCode(error)) throw error
    throw new ConfigError(`Cannot listen on --host ${config.host} --port ${config.port}: ${messageOf(error)}`)
  })
}

function exitWhenFlushed(code: number): void {
  setTimeout(() => process.exit(code), FLUSH_MS)
  process.stdout.write('', () => process.stderr.write('', () => process.exit(code)))
}
