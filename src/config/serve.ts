import { messageOf, systemErrorCode } from '../errors.js'
import { Gateway } from '../gateway/gateway.js'
import { Policy } from '../gateway/policy.js'
import { CALLS_PER_WORKER } from '../gateway/pool.js'
import type { HttpServer } from '../http/app.js'
import type { Services } from '../http/services.js'
import { serveOverStdio } from '../mcp/stdio.js'
import { auditLog } from '../observability/audit.js'
import { Log } from '../observability/log.js'
import type { Observer } from '../observability/record.js'
import { type Sink, toFile, toStderr } from '../observability/sinks.js'
import { Redactor } from '../output/redact.js'
import { MemoryStore } from '../store/memory.js'
import type { Config } from './config.js'
import { requireRecentGit } from './machine.js'
import { ConfigError } from './values.js'

/** How long a client that has stopped reading may hold up the exit. */
const FLUSH_MS = 2000

/** Starts the gateway, and stops it on a signal or when its client goes. */
export async function serve(config: Config): Promise<void> {
  const redactor = new Redactor(config.gateway.tools.redactPatterns)
  const log = new Log(config.log.level, config.log.directory, redactor)
  const observers: Observer[] = [auditLog(auditSink(config.log.auditFile), redactor), (record) => log.onCall(record)]
  const observer: Observer = (record) => {
    for (const observe of observers) observe(record)
  }
  const store = new MemoryStore()
  const gateway = new Gateway(config.gateway, new Policy(config.policy), store, observer, log.logger)
  requireRecentGit(config.gateway.tools.host)

  let http: HttpServer | undefined
  let stopping = false
  const stop = async (reason: string): Promise<void> => {
    if (stopping) return
    stopping = true
    await http?.close()
    await gateway.drain()
    await Promise.all([gateway.pool.close(), store.close()])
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

  if (config.stdio) serveOverStdio(gateway, config.http.maxRequestBytes, stop)
  else {
    http = await listen({ config: config.http, gateway, store, observer, logger: log.logger }, observers)
    log.lifecycle.info(`listening on ${http.url}/mcp in ${config.policy.mode} mode`)
  }
  log.startHeartbeat()
}

/** Fastify and prom-client load only here, which keeps them out of a stdio start. */
async function listen(services: Omit<Services, 'metrics'>, observers: Observer[]): Promise<HttpServer> {
  const [{ serveOverHttp }, { Metrics }] = await Promise.all([
    import('../http/app.js'),
    import('../observability/metrics.js'),
  ])
  const {
    config,
    gateway: { pool, admission },
  } = services
  const metrics = new Metrics()
  observers.push((record) => metrics.onCall(record))
  metrics.watchPool(() => ({
    workers: pool.threads.length,
    capacity: pool.size * CALLS_PER_WORKER,
    running: admission.running,
    waiting: admission.open - admission.running,
  }))
  return serveOverHttp({ ...services, metrics }).catch((error) => {
    if (!systemErrorCode(error)) throw error
    throw new ConfigError(`Cannot listen on --host ${config.host} --port ${config.port}: ${messageOf(error)}`)
  })
}

function auditSink(file: string | undefined): Sink {
  try {
    return file === undefined ? toStderr : toFile(file)
  } catch (error) {
    throw new ConfigError(`Invalid --audit-log: ${messageOf(error)}`)
  }
}

function exitWhenFlushed(code: number): void {
  setTimeout(() => process.exit(code), FLUSH_MS)
  process.stdout.write('', () => process.stderr.write('', () => process.exit(code)))
}
