import type { Server as HttpServer } from 'node:http'
import { Server } from 'node:net'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'

/** Longer than the `keepalive_timeout` in deploy/nginx. */
const PROXY_REUSE_MS = 1500
const MOST_TURNS = 1000

/**
 * Stops listening, and lets a proxy give up its connections itself. A proxy does not send a POST twice, so a call
 * is lost when it meets a connection that is just being closed.
 */
export async function handOverToProxy(server: HttpServer, drain: () => Promise<void>): Promise<void> {
  await acceptBacklog(server)
  // The `close` of `http.Server` would also end the idle connections.
  const closed = new Promise((resolve) => Server.prototype.close.call(server, resolve))
  server.prependListener('request', (_, response) => response.setHeader('connection', 'close'))
  await Promise.race([closed, drain().then(() => sleep(PROXY_REUSE_MS))])
}

/** Closing resets the connections that wait to be accepted, of which Node takes one in each turn of its loop. */
async function acceptBacklog(server: HttpServer): Promise<void> {
  let accepted = true
  server.on('connection', () => {
    accepted = true
  })
  await nextTurn()
  for (let turn = 0; accepted && turn < MOST_TURNS; turn++) {
    accepted = false
    await nextTurn()
  }
}
