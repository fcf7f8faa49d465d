import { randomUUID } from 'node:crypto'
import type { JSONRPCMessage } from '@modelcontextprotocol/server'
import type { FastifyInstance, FastifyRequest } from 'fastify'
import type { Client } from '../gateway/call.js'
import { Channel } from '../mcp/channel.js'
import { createServer } from '../mcp/server.js'
import { clientOf } from './client.js'
import { EventStream } from './event-stream.js'
import type { Limits } from './rate-limit.js'
import { Refusal } from './refusal.js'
import type { Services } from './services.js'

const MOST_STREAMS = 1024
const MOST_STREAMS_PER_CALLER = 128

interface Stream {
  client: Client
  channel: Channel
  events: EventStream
  currentPrincipal: FastifyRequest['currentPrincipal']
}

export interface SseStreams {
  /** Hands messages to the caller's stream of that id. False when it has none. */
  deliver(client: Client, messages: () => JSONRPCMessage[]): boolean
  /** Ends each stream whose token no longer stands for the principal that opened it. */
  reauthenticate(): void
}

/** The 2024 transport: replies come on `GET /sse`, and requests go to `POST /mcp?session_id=`. */
export function serveSse(app: FastifyInstance, { gateway }: Services, limits: Limits): SseStreams {
  const streams = new Map<string, Stream>()

  app.get('/sse', { exposeHeadRoute: false }, async (request, reply) => {
    await limits.countCalls(request, 1)
    const id = randomUUID()
    const client = { ...clientOf(request), connection: id }
    const own = [...streams.values()].filter((stream) => stream.client.principal.name === client.principal.name)
    if (streams.size >= MOST_STREAMS || own.length >= MOST_STREAMS_PER_CALLER) {
      throw new Refusal(429, 'busy', 'Too many open streams. Close one, or use POST /mcp.', { 'retry-after': '5' })
    }
    const events = new EventStream(reply)
    const channel = new Channel((message) => events.send('message', JSON.stringify(message)))
    streams.set(id, { client, channel, events, currentPrincipal: request.currentPrincipal })
    reply.raw.on('close', () => {
      streams.delete(id)
      void channel.close()
    })
    await createServer(gateway, client).connect(channel)
    events.send('endpoint', `/mcp?session_id=${id}`)
  })

  app.addHook('preClose', async () => {
    await gateway.drain()
    for (const { events } of streams.values()) events.end()
  })

  return {
    deliver({ principal, connection = '' }, messages) {
      const stream = streams.get(connection)
      if (stream?.client.principal.name !== principal.name) return false
      stream.client.principal = principal
      for (const message of messages()) stream.channel.receive(message)
      return true
    },
    reauthenticate() {
      for (const [id, { client, channel, events, currentPrincipal }] of streams) {
        if (currentPrincipal()?.name === client.principal.name) continue
        streams.delete(id)
        void channel.close()
        events.end()
      }
    },
  }
}
