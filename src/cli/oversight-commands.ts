import type { Command } from 'commander'
import type { Operator, Options } from './operator.js'

type Actions = typeof import('./operator-actions.js')

/** `activity`, `undo`, `worktrees`, `approvals` and `resync`. They take the program's flags, and load their code when they run. */
export function addOversightCommands(program: Command): void {
  const add = (parent: Command, usage: string, description: string, action: keyof Actions): Command =>
    parent
      .command(usage)
      .description(description)
      .option('--json', 'Print JSON')
      .action(async function (this: Command) {
        const [{ runAsOperator }, actions] = await Promise.all([
          import('./operator.js'),
          import('./operator-actions.js'),
        ])
        const act: (operator: Operator, argument: string) => Promise<void> = actions[action]
        await runAsOperator(program.opts(), this.opts<Options>(), { keepsMode: action === 'approve' }, (operator) =>
          act(operator, this.args[0] as string),
        )
      })
  const repo = ['--repo <name>', 'Only this repository'] as const
  const yes = ['-y, --yes', 'Do not ask'] as const

  add(program, 'activity', 'List the writes in all repositories, newest first, with their effects', 'activity')
    .option('--principal <name>', 'Only its writes')
    .option('--since <time>', "Such as yesterday, '2 hours ago' or 2031-03-31")
    .option('--until <time>', 'Such as today; a day counts whole')
    .option('--limit <number>', 'The most to list; without it, 50, or with --since all')
    .option(...repo)
  add(
    program,
    'undo [id]',
    'Undo a write, by default the latest that stands. It says what it will do, and asks',
    'undo',
  )
    .option(...repo)
    .option(...yes)

  const worktrees = program.command('worktrees').description("List, release and remove agents' worktrees")
  add(
    worktrees,
    'list',
    'Print each with its owner and unpushed work, and the owners of pushed branches',
    'listWorktrees',
  ).option(...repo)
  add(
    worktrees,
    'release <name>',
    'Free one and its branch, or a pushed branch, from their owner',
    'releaseWorktree',
  ).option(...repo)
  add(worktrees, 'remove <name>', 'Remove one, but not its branch; undo brings it back', 'removeWorktree').option(
    ...repo,
  )

  const approvals = program.command('approvals').description('Decide about pushes and merges that wait for a person')
  add(approvals, 'list', 'Print those that are open', 'listApprovals')
    .option('--all', 'Print past ones too')
    .option(...repo)
  add(approvals, 'show <id>', 'Print one with its commits and its diff', 'showApproval')
    .option('--page <number>', 'A further page of a large request')
    .option('--commit <id>', 'Only the diff of this commit of it')
    .option('--file <blob>', 'Print the bytes of a binary file of it')
  add(approvals, 'approve <id>', 'Approve one, and send it', 'approve')
  add(approvals, 'reject <id>', 'Reject one', 'reject').requiredOption('--reason <text>', 'What the agent is told')

  add(program, 'resync <repo>', 'Save whatever holds a managed clone back, and catch up', 'resync').option(...yes)
}
