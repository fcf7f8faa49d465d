import { accessSync, constants, readFileSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Config } from '../config/config.js'
import { requireRecentGit } from '../config/machine.js'
import { messageOf } from '../errors.js'
import { entryAt } from '../files/stamps.js'
import { gitVersion } from '../git/process/host.js'
import type { OidcConfig } from '../http/accounts.js'
import { Redactor } from '../output/redact.js'
import type { Check } from './doctor-check.js'
import { forgeChecks } from './doctor-forges.js'
import { repositoryChecks } from './doctor-repositories.js'
import { describeLack, MEND_IDENTITY, principalsWithoutIdentity } from './identities.js'
import { grantsOf } from './summary.js'

/** As Node words it, and git with OpenSSL or GnuTLS. */
const UNKNOWN_AUTHORITY =
  /self.signed certificate|unable to get (local )?issuer|unable to verify the first|signer not trusted|verification failed\. CAfile/i
const TRUST_AUTHORITY =
  "The certificate is not trusted, as happens with a private certificate authority. Name a PEM file with that authority's " +
  'certificate in GIT_SSL_CAINFO for git, and in NODE_EXTRA_CA_CERTS for everything else. If it is there, see whether the certificate has expired.'

/** Prints a line for each check, and under a failed one how to mend it. Resolves to whether all passed. */
export async function doctor(config: Config, print: (line: string) => void): Promise<boolean> {
  const redactor = new Redactor(config.gateway.tools.redactPatterns)
  let healthy = true
  for (const { subject, run, mend } of checksFor(config)) {
    try {
      print(redactor.text(`ok    ${subject}: ${await run()}`))
    } catch (error) {
      healthy = false
      print(
        redactor.text(
          `FAIL  ${subject}: ${messageOf(error)
            .trim()
            .replace(/\s*\n\s*/g, ' ')}\n      ${UNKNOWN_AUTHORITY.test(messageOf(error)) ? TRUST_AUTHORITY : mend}`,
        ),
      )
    }
  }
  return healthy
}

function* checksFor(config: Config): Generator<Check> {
  const { host, cacheDir } = config.gateway.tools
  const { redis_url, audit_log, public_url, webhook_secret_file } = config.settings
  const oidc = config.http.accounts?.oidc
  yield {
    subject: 'git',
    mend: 'Put a recent git first on the PATH.',
    run() {
      requireRecentGit(host)
      return `${gitVersion(host).join('.')} at ${host.git}`
    },
  }
  yield writable('cache directory', cacheDir, '--cache-dir')
  if (audit_log) yield writable('audit log', audit_log, '--audit-log')
  if (config.repositories.some(({ settings }) => settings.url)) {
    yield writable('data directory', config.dataDir, '--data-dir')
  }
  yield* repositoryChecks(config)
  if (config.http.accounts) {
    yield {
      subject: 'identities',
      mend: MEND_IDENTITY,
      async run() {
        const nameless = await principalsWithoutIdentity(config)
        if (nameless.length > 0) throw new Error(describeLack(nameless))
        return 'every principal that may commit has one'
      },
    }
  }
  yield* forgeChecks(config)
  if (grantsOf(config.http.accounts).some(({ clone }) => clone)) {
    yield {
      subject: 'plain git',
      mend: 'Set public_url to the address at which sandboxes reach the gateway.',
      run() {
        // A proxy need not pass on the port that its clients use.
        if (!public_url && config.http.trustProxy.length > 0)
          throw new Error('behind a proxy, clone URLs need public_url')
        return `served at ${public_url ?? 'the address that each client uses, under '}/git/<name>.git`
      },
    }
  }
  if (webhook_secret_file) {
    yield {
      subject: 'webhook',
      mend: "Put the secret of the host's webhook in webhook_secret_file.",
      run() {
        if (readFileSync(webhook_secret_file, 'utf8').trim() === '') throw new Error('its secret is empty')
        return `takes push events at ${public_url ?? ''}/webhook`
      },
    }
  }
  if (redis_url) {
    yield {
      subject: 'Redis',
      mend: 'Start Redis 6.2 or later, or correct the host, port and password in --redis-url.',
      run: () => tryRedis(redis_url),
    }
  }
  if (oidc) {
    yield {
      subject: 'key set',
      mend: "Make oidc.issuer equal the provider's `iss`, or set oidc.jwks_url.",
      run: () => tryKeySet(oidc),
    }
  }
}

function writable(subject: string, path: string, flag: string): Check {
  return {
    subject,
    mend: `Let uid ${process.getuid?.()} write there, or choose another place with ${flag}.`,
    run() {
      let existing = path
      while (!entryAt(existing)) existing = dirname(existing)
      if (existing !== path && !statSync(existing).isDirectory()) throw new Error(`${existing} is not a directory`)
      accessSync(existing, constants.W_OK)
      return `${path} can be written`
    },
  }
}

async function tryRedis(url: string): Promise<string> {
  const store = await (await import('../store/redis.js')).RedisStore.open(url, () => {})
  try {
    await store.set('doctor:probe', '', 5)
    await store.take('doctor:probe')
    await store.count('doctor:count', 5000)
  } catch {
    // The store has kept the cause.
  } finally {
    await store.close()
  }
  if (store.problem) throw new Error(store.problem)
  return `${new URL(url).host} stores and counts`
}

async function tryKeySet(oidc: OidcConfig): Promise<string> {
  const keySet = await (await import('../http/key-set.js')).openKeySet(oidc)
  await keySet.reload()
  const count = keySet.jwks()?.keys.length
  if (!count) throw new Error('the provider publishes no key')
  return `${oidc.issuer} publishes ${count} ${count === 1 ? 'key' : 'keys'}`
}
