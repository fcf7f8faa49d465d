import type { FastifyInstance } from 'fastify'
import { GatewayError } from '../../errors.js'
import { count } from '../../output/text.js'
import type { WorktreeView } from '../../oversight/actions/worktrees.js'
import type { Desk } from '../../oversight/desk.js'
import { pageOf, requiredField, visitorOf } from '../forms.js'
import { to } from '../links.js'
import { render } from '../render.js'

const section = 'repositories'

const WORKTREE_CHANGES = {
  release: {
    button: 'Release',
    done: 'The worktree is released',
    steps: ({ owner }: WorktreeView) => [
      `Take the worktree and its branch from ${owner ?? 'their owner'}, so that any caller with a grant may write there`,
      'Leave its files and commits as they are',
    ],
  },
  remove: {
    button: 'Remove',
    done: 'The worktree is removed',
    steps: ({ branch, uncommitted_files }: WorktreeView) => [
      `Remove its folder${uncommitted_files ? `, which has uncommitted changes in ${count(uncommitted_files, 'file')}` : ''}`,
      ...(branch ? [`Keep the branch ${branch} with its commits`] : []),
      'Save a snapshot, so that undo can bring the worktree back',
    ],
  },
}

export function serveRepositories(pages: FastifyInstance, desk: Desk): void {
  pages.get('/repositories', async (request, reply) => {
    const view = await desk.ask(visitorOf(request), 'repositories', { page: pageOf(request) })
    return render(reply, 'repositories', { title: 'Repositories', section, ...view })
  })

  pages.get('/repository', async (request, reply) => {
    const repo_path = requiredField(request, 'repository')
    const view = await desk.ask(visitorOf(request), 'repository', { repo_path })
    const mayChange = desk.allows(request.principal, 'resync', repo_path)
    return render(reply, 'repository', { title: view.repository.name, section, ...view, mayChange })
  })

  pages.get('/resync', async (request, reply) => {
    const repository = requiredField(request, 'repository')
    const { text, confirmationId } = await desk.previewResync(visitorOf(request), repository)
    if (!confirmationId)
      return render(reply, 'done', { title: 'There is nothing to resync', section, text, repository })
    return render(reply, 'confirm', {
      title: `Resync ${repository}?`,
      section,
      steps: text.split('\n'),
      button: 'Resync',
      action: to('/resync'),
      fields: { repository, confirmation: confirmationId },
      back: to('/repository', { repository }),
    })
  })

  pages.post('/resync', async (request, reply) => {
    const [repository, confirmation_id] = [requiredField(request, 'repository'), requiredField(request, 'confirmation')]
    const done = await desk.ask(visitorOf(request), 'resync', { repo_path: repository, confirmation_id })
    return render(reply, 'done', { title: 'The clone has caught up', section, ...done, repository })
  })

  for (const change of ['release', 'remove'] as const) {
    const { button, steps, done: title } = WORKTREE_CHANGES[change]

    pages.get(`/worktree/${change}`, async (request, reply) => {
      const [repository, name] = [requiredField(request, 'repository'), requiredField(request, 'name')]
      const [worktree] = (await desk.ask(visitorOf(request), 'worktrees', { repository, name })).worktrees
      if (!worktree) throw new GatewayError('not_found', `There is no worktree '${name}' in ${repository}.`)
      return render(reply, 'confirm', {
        title: `${button} the worktree ${name}?`,
        section,
        lead: `In ${repository}, the gateway will:`,
        steps: steps(worktree),
        button,
        action: to(`/worktree/${change}`),
        fields: { repository, name },
        back: to('/repository', { repository }),
      })
    })

    pages.post(`/worktree/${change}`, async (request, reply) => {
      const [repository, name] = [requiredField(request, 'repository'), requiredField(request, 'name')]
      const done = await desk.ask(visitorOf(request), change, { repo_path: repository, name })
      return render(reply, 'done', { title, section, ...done, repository })
    })
  }
}
