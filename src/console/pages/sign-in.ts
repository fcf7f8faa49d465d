import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify'
import type { JWTPayload } from 'jose'
import { GatewayError } from '../../errors.js'
import { hashToken, holderOf, type OidcConfig } from '../../http/accounts.js'
import { JWT } from '../../http/auth.js'
import { AccessTokens } from '../../http/oidc.js'
import type { Limits } from '../../http/rate-limit.js'
import { Refusal, recordRefusal } from '../../http/refusal.js'
import type { Services } from '../../http/services.js'
import { beginVisit, readCookie, writeCookie } from '../cookies.js'
import { fieldOf, isCurrentForm } from '../forms.js'
import { wayBack } from '../interrupted.js'
import { ownPage, to } from '../links.js'
import { render } from '../render.js'
import type { SignIns } from '../sign-ins.js'
import { type Attempt, beginAttempt, causeOf, finishAttempt } from '../single-sign-on.js'

const TOKEN_SECONDS = 8 * 3600
/** The gateway learns of a change at the provider only when the person signs in again. */
const SINGLE_SIGN_ON_SECONDS = 3600
const ATTEMPT_SECONDS = 600

const refused = (message: string): Refusal => new Refusal(401, 'unauthenticated', message)

export function serveSignIn(pages: FastifyInstance, services: Services, limits: Limits, signIns: SignIns): void {
  const { config, tokenHolders } = services
  const accessTokens = new AccessTokens()
  const callback = `${config.publicUrl}${to('/callback')}`

  function showForm(reply: FastifyReply, next: string | undefined, problem?: string): FastifyReply {
    if (!readCookie(reply.request, 'visit')) beginVisit(reply)
    // The attempt's cookie must be set under the name to which the provider returns.
    const singleSignOn = config.accounts?.oidc?.clientId && config.publicUrl + to('/single-sign-on', { next })
    const isResuming = /[?&]resume=/.test(next ?? '')
    return render(reply, 'sign-in', { title: 'Sign in', next, problem, singleSignOn, isResuming })
  }

  /** Goes on to the address that `step` gives. Its refusal is recorded, and shown above the form. */
  async function follow(reply: FastifyReply, next: string | undefined, step: () => Promise<string>) {
    try {
      return reply.redirect(await step(), 303)
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      recordRefusal(services, reply.request, error.code, error, 'sign_in')
      return showForm(reply.code(error.status).headers(error.headers), next, error.message)
    }
  }

  async function claimsOf([token = '', ...others]: string[], oidc: OidcConfig): Promise<JWTPayload> {
    return accessTokens.verify(token, oidc).catch((error) => {
      if (!(error instanceof GatewayError)) throw error
      if (others.length > 0) return claimsOf(others, oidc)
      if (error.code === 'unauthenticated') throw refused(`The provider's token is not accepted: ${error.message}.`)
      throw unreachable(error)
    })
  }

  async function signInWithToken(reply: FastifyReply, token: string): Promise<void> {
    const { accounts } = config
    const tokenHash = hashToken(token)
    const holder = holderOf(accounts, tokenHash)
    if (holder && !('refused' in holder)) return signIns.begin(reply, { tokenHash }, TOKEN_SECONDS)
    if (!holder && accounts?.oidc && JWT.test(token)) {
      const claims = await claimsOf([token], accounts.oidc)
      const secondsLeft = Math.max(1, (claims.exp ?? 0) - Date.now() / 1000)
      return signIns.begin(reply, { claims }, Math.min(secondsLeft, SINGLE_SIGN_ON_SECONDS))
    }
    reply.request.formerHolder = await tokenHolders.formerHolder(tokenHash)
    if (holder) throw refused(`The token is not accepted: ${holder.refused}.`)
    await limits.countFailedLogin(reply.request)
    throw refused("This is not one of the gateway's tokens. Check that you pasted all of it.")
  }

  function provider(): OidcConfig {
    const oidc = config.accounts?.oidc
    if (oidc?.clientId) return oidc
    throw new Refusal(404, 'not_found', 'Single sign-on is not set up for the console. Paste a token.')
  }

  pages.get('/sign-in', async (request, reply) => {
    const next = fieldOf(request, 'next')
    return next && (await signIns.principalOf(request)) ? reply.redirect(ownPage(next), 303) : showForm(reply, next)
  })

  pages.post('/sign-in', async (request, reply) => {
    const next = fieldOf(request, 'next')
    if (!isCurrentForm(request)) {
      // Another tab has signed in or out since this form was shown.
      if (await signIns.principalOf(request)) return reply.redirect(ownPage(next), 303)
      return showForm(reply.code(403), next, 'That form was out of date. Sign in again, with cookies allowed.')
    }
    return follow(reply, next, async () => {
      await signInWithToken(reply, fieldOf(request, 'token')?.trim() ?? '')
      return ownPage(next)
    })
  })

  pages.get('/single-sign-on', (request, reply) => {
    const next = ownPage(fieldOf(request, 'next'))
    return follow(reply, next, async () => {
      const { url, attempt } = await beginAttempt(provider(), callback).catch((error) => {
        throw unreachable(error)
      })
      writeCookie(reply, `attempt-${attempt.state}`, String(new URLSearchParams({ ...attempt, next })), ATTEMPT_SECONDS)
      return url.href
    })
  })

  pages.get('/callback', (request, reply) => {
    const attempt = attemptOf(request)
    if (attempt) writeCookie(reply, `attempt-${attempt.state}`, '', 0)
    return follow(reply, attempt?.next, async () => {
      if (!attempt) throw refused('This sign-in took too long, or was begun in another browser. Try again.')
      const [oidc, answer] = [provider(), new URL(callback)]
      answer.search = new URL(request.url, callback).search
      const tokens = await finishAttempt(oidc, answer, attempt).catch(async (error) => {
        await limits.countFailedLogin(request)
        throw refused(`Single sign-on failed: ${causeOf(error)}`)
      })
      await signIns.begin(reply, { claims: await claimsOf(tokens, oidc) }, SINGLE_SIGN_ON_SECONDS)
      return ownPage(attempt.next)
    })
  })

  pages.post('/sign-out', async (request, reply) => {
    if (isCurrentForm(request)) await signIns.end(reply)
    else if (await signIns.principalOf(request))
      return reply.redirect(await wayBack(request, services.store, limits), 303)
    return reply.redirect(to('/sign-in'), 303)
  })
}

function unreachable(error: unknown): Refusal {
  return new Refusal(503, 'unavailable', `The identity provider cannot be reached: ${causeOf(error)}`)
}

function attemptOf(request: FastifyRequest): (Attempt & { next: string | undefined }) | undefined {
  const cookie = readCookie(request, `attempt-${fieldOf(request, 'state')}`)
  const { verifier, state, nonce, next } = Object.fromEntries(new URLSearchParams(cookie))
  return verifier && state && nonce ? { verifier, state, nonce, next } : undefined
}
