import type { FastifyInstance } from 'fastify'
import type { Desk } from '../../oversight/desk.js'
import { pageOf, requiredField, visitorOf } from '../forms.js'
import { to } from '../links.js'
import type { Outcomes } from '../outcomes.js'
import { capital, render } from '../render.js'

const section = 'repositories'

const DONE = { release: 'It is released', remove: 'The worktree is removed' }

export function serveRepositories(pages: FastifyInstance, desk: Desk, outcomes: Outcomes): void {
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

  pages.post('/resync', (request, reply) =>
    outcomes.once(reply, async () => {
      const [repository, confirmation_id] = [
        requiredField(request, 'repository'),
        requiredField(request, 'confirmation'),
      ]
      const done = await desk.ask(visitorOf(request), 'resync', { repo_path: repository, confirmation_id })
      return { title: 'The checkout is at the last fetch', section, ...done, repository }
    }),
  )

  for (const change of ['release', 'remove'] as const) {
    pages.get(`/worktree/${change}`, async (request, reply) => {
      const [repository, name] = [requiredField(request, 'repository'), requiredField(request, 'name')]
      const preview = await desk.ask(visitorOf(request), 'preview', { repo_path: repository, name, change })
      return render(reply, 'confirm', {
        title: change === 'remove' ? `Remove the worktree ${name}?` : `Release ${name}?`,
        section,
        lead: `In ${repository}, the gateway will:`,
        ...preview,
        button: capital(change),
        action: to(`/worktree/${change}`),
        fields: { repository, name },
        back: to('/repository', { repository }),
      })
    })

    pages.post(`/worktree/${change}`, (request, reply) =>
      outcomes.once(reply, async () => {
        const [repository, name] = [requiredField(request, 'repository'), requiredField(request, 'name')]
        const done = await desk.ask(visitorOf(request), change, { repo_path: repository, name })
        return { title: DONE[change], section, ...done, repository }
      }),
    )
  }
}
