import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from 'pino'
import { messageOf } from '../errors.js'
import type { Gateway } from '../gateway/gateway.js'
import type { Observer } from '../observability/record.js'
import { chatMessage } from './chat-message.js'

const PAUSES_MS = [0, 1000, 5000, 30_000]
const TIMEOUT_MS = 10_000

/** Posts to a chat's hook when a call has made a new request for approval. The call never waits for it. */
export function notifier(url: string, gateway: Gateway, logger: Logger): Observer {
  return ({ principal = '', trace }) => {
    for (const { id, announcement } of trace?.requests ?? []) {
      const repository = trace?.repository?.name ?? ''
      const message = chatMessage(url, {
        id,
        repository,
        principal,
        request: announcement,
        link: gateway.approvalUrl(id),
      })
      deliver(url, message).catch((error) =>
        logger.error({ approval_id: id, cause: messageOf(error.cause ?? error) }, 'notify_url could not be told'),
      )
    }
  }
}

async function deliver(url: string, message: object): Promise<void> {
  const { EnvHttpProxyAgent, fetch } = await import('undici')
  const dispatcher = new EnvHttpProxyAgent()
  let failure: unknown
  try {
    for (const pause of PAUSES_MS) {
      await sleep(pause, undefined, { ref: false })
      try {
        const response = await fetch(url, {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify(message),
          redirect: 'manual',
          signal: AbortSignal.timeout(TIMEOUT_MS),
          dispatcher,
        })
        await response.body?.cancel()
        if (response.ok) return
        failure = new Error(`it answered ${response.status}`)
      } catch (error) {
        failure = error
      }
    }
    throw failure
  } finally {
    await dispatcher.close()
  }
}
