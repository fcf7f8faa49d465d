#!/usr/bin/env node
import { Command } from 'commander'
import { addCommands } from './cli/commands.js'
import { addOversightCommands } from './cli/oversight-commands.js'
import { serve } from './cli/serve.js'
import { loadConfig } from './config/load.js'
import { addFlags } from './config/sources.js'
import { ConfigError } from './config/values.js'
import { systemErrorCode } from './errors.js'
import { SERVER_INFO } from './version.js'

const program = addFlags(new Command(SERVER_INFO.name))
  .description('An MCP gateway through which AI agents read, analyse and change git repositories.')
  .version(SERVER_INFO.version)
  .showSuggestionAfterError(false)
  .addHelpText(
    'after',
    '\nEach flag is also a variable: --max-output-bytes is GIT_MCP_MAX_OUTPUT_BYTES.\nGIT_MCP_AUTH_TOKEN sets one bearer token.',
  )
  .action((flags: Record<string, unknown>) => serve((running) => loadConfig(flags, running)))
addCommands(program)
addOversightCommands(program)

// A reader such as `head` may leave early. The command still runs to its end, since it may be in the middle of a write.
program.hook('preSubcommand', () => {
  for (const output of [process.stdout, process.stderr])
    output.on('error', (error) => {
      if (systemErrorCode(error) !== 'EPIPE') throw error
    })
})

try {
  await program.parseAsync()
} catch (error) {
  if (!(error instanceof ConfigError)) throw error
  program.error(`error: ${error.message}`)
}
