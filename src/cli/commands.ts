import type { Command } from 'commander'
import { configPath, loadAuditSettings, loadConfig, loadDataDir } from '../config/load.js'
import { ConfigError } from '../config/values.js'
import { hashToken, tokenId } from '../http/accounts.js'
import { eventRecord } from '../observability/record.js'
import { commandAudit, operatorName } from './audit-sink.js'
import type { Question } from './explain.js'

const RELOAD = 'A running gateway takes the change on SIGHUP, or by itself with watch_config.'

/** `token`, `config check` and `doctor`. They take the program's flags, and load their code when they run. */
export function addCommands(program: Command): void {
  const file = (flags = program.opts()): string => {
    const path = configPath(flags)
    if (path === undefined) throw new ConfigError('Name the config file with --config or GIT_MCP_CONFIG.')
    return path
  }

  const recordTokens = async (event: 'token_create' | 'token_revoke', args: object): Promise<void> => {
    const audit = commandAudit(await loadAuditSettings(program.opts(), file()), { makesDataDir: false })
    audit(eventRecord(event, { principal: operatorName(), args }))
  }

  const token = program.command('token').description('Create, list and revoke the tokens in the --config file')
  token
    .command('create <principal>')
    .description('Print a new token, once, and store its hash')
    .option('--label <text>', 'What or whom the token is for')
    .option('--expires <when>', 'A time such as 90d, or a day such as 2031-03-31')
    .action(async (name: string, options: { label?: string; expires?: string }) => {
      const { createToken } = await import('./tokens.js')
      const { token, isNewPrincipal, isDisabled } = createToken(file(), name, options)
      console.log(token)
      await recordTokens('token_create', { principal: name, id: tokenId(hashToken(token)), ...options })
      if (isNewPrincipal) console.error(`Added the principal ${name}. It reaches nothing until it has repositories.`)
      if (isDisabled) console.error(`${name} is disabled, so the token does not work yet.`)
      console.error(RELOAD)
    })
  token
    .command('list')
    .description('Print each token with its principal, id, label, creation, expiry and last use')
    .option('--json', 'Print an array of objects')
    .option('--table', 'Print the table even when the output is not a terminal')
    .action(async ({ json, table }: { json?: boolean; table?: boolean }) => {
      const { tokenListing } = await import('./token-list.js')
      const form = json ? 'json' : table || process.stdout.isTTY ? 'table' : 'plain'
      for (const line of tokenListing(file(), await loadDataDir(program.opts(), file()), form)) console.log(line)
    })
  token
    .command('revoke <principal> [id]')
    .description("Remove one token, or without an id all of the principal's")
    .action(async (name: string, id: string | undefined) => {
      if (id === '') throw new ConfigError('The id is empty. Leave it out to revoke every token.')
      const ids = (await import('./tokens.js')).revokeTokens(file(), name, id)
      await recordTokens('token_revoke', { principal: name, ids })
      console.error(`Revoked ${ids.length} of ${name}'s tokens. ${RELOAD}`)
    })

  program
    .command('config')
    .description('Check a config file')
    .command('check [file]')
    .description('Validate the file, together with the flags and variables given')
    .option('--principal <name>', 'Explain what this principal may do, and why')
    .option(
      '--group <name>',
      'Explain it for a member of this single sign-on group; repeatable',
      (name, earlier: string[] = []) => [...earlier, name],
    )
    .option('--repo <name>', 'Explain it for this repository only')
    .option('--branch <name>', 'Say whether it may change and push this branch')
    .action(async (named: string | undefined, question: Question) => {
      const flags = { ...program.opts(), ...(named !== undefined && { config: named }) }
      const path = file(flags)
      const config = await loadConfig(flags)
      const { describeLack, MEND_IDENTITY, principalsWithoutIdentity } = await import('./identities.js')
      const nameless = Object.keys(question).length > 0 ? [] : await principalsWithoutIdentity(config)
      if (nameless.length > 0) throw new ConfigError(`In ${path}, ${describeLack(nameless)}. ${MEND_IDENTITY}`)
      const lines =
        Object.keys(question).length > 0
          ? (await import('./explain.js')).explain(config, question)
          : (await import('./summary.js')).summarise(config)
      console.log([`${path} is valid.`, ...lines].join('\n'))
    })

  program
    .command('doctor')
    .description('Check git, the repositories, their remotes, Redis and the key set, and say how to mend each')
    .action(async () => {
      const { doctor } = await import('./doctor.js')
      process.exitCode = (await doctor(await loadConfig(program.opts()), console.log)) ? 0 : 1
    })
}
