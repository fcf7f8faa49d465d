import { readCommit } from '../../git/log.js'
import { emptyTree, resolveCommit } from '../../git/revisions.js'
import type { ResourceDeclaration } from '../define.js'
import { Cuts } from './cuts.js'
import { sessionTimeline } from './get-session-timeline.js'
import { writeStandup } from './standup.js'
import { resolveWindow } from './window.js'

/** Far more than a resource can show, so that the size it reports for a cut patch is usually the true one. */
const MAX_PATCH = 2 * 1024 * 1024

export const resources: ResourceDeclaration[] = [
  {
    uri: 'telemetry://session/current',
    name: 'Current session',
    description: 'The session timeline of the last 4 hours.',
    read: async (context) => sessionTimeline(context, await resolveWindow(context, '4 hours ago')),
  },
  {
    uri: 'telemetry://history/standup',
    name: 'Standup',
    description: 'The work of the last 24 hours, as Markdown.',
    read: async (context) => ({
      format: 'markdown',
      content: await writeStandup(context, await resolveWindow(context, '24 hours ago')),
      source: 'get_session_timeline',
    }),
  },
  {
    uri: 'git://delta/latest',
    name: 'Latest commit',
    description: 'The patch of the HEAD commit, against its first parent.',
    async read(context) {
      const { repo } = context
      const { id, parents } = await readCommit(repo, await resolveCommit(repo, 'HEAD'))
      if (parents === '' && repo.layout.shallow) {
        context.partial(0.5, "This shallow clone may lack HEAD's parent, so the patch shows every file as added.")
      }
      const cuts = new Cuts(context)
      const diff = await cuts.patch('diff', { revisions: [parents.split(' ')[0] || emptyTree(repo), id] }, MAX_PATCH)
      return { diff, ...cuts.flag }
    },
  },
]
