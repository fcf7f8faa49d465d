import type { FastifyInstance } from 'fastify'
import type { Desk } from '../../oversight/desk.js'
import { fieldOf, pageOf, requiredField, visitorOf } from '../forms.js'
import { to, toWrite } from '../links.js'
import type { Outcomes } from '../outcomes.js'
import { render } from '../render.js'
import { filtered } from './filtered.js'

const section = 'activity'

type One = { Params: { id: string } }

export function serveActivity(pages: FastifyInstance, desk: Desk, outcomes: Outcomes): void {
  pages.get('/activity', async (request, reply) => {
    const before = fieldOf(request, 'before')
    const view = await filtered(reply, desk, (filter) =>
      desk.ask(visitorOf(request), 'activity', { ...filter, before }),
    )
    return render(reply, 'activity', { title: 'Activity', section, ...view, before })
  })

  pages.get<One>('/activity/:id', async (request, reply) => {
    const [{ id }, repo_path] = [request.params, requiredField(request, 'repository')]
    const view = await desk.ask(visitorOf(request), 'write', { repo_path, id, page: pageOf(request) })
    const mayUndo = desk.allows(request.principal, 'undo', repo_path)
    return render(reply, 'write', {
      title: view.write.summary,
      section,
      ...view,
      mayUndo,
      pages: view.diff?.pages ?? 1,
    })
  })

  pages.get<One>('/activity/:id/undo', async (request, reply) => {
    const repository = requiredField(request, 'repository')
    const { write, undo } = await desk.ask(visitorOf(request), 'write', {
      repo_path: repository,
      id: request.params.id,
    })
    // The write's own page says why not.
    if (undo.obstacle || !desk.allows(request.principal, 'undo', repository)) return reply.redirect(toWrite(write), 303)
    return render(reply, 'confirm', {
      title: `Undo this write by ${write.principal}?`,
      section,
      lead: `In ${repository}, the gateway will:`,
      steps: [...undo.steps, 'Keep what it replaces, so that the undo can be undone too'],
      button: 'Undo',
      action: to(`/activity/${write.id}/undo`),
      fields: { repository },
      back: toWrite(write),
    })
  })

  pages.post<One>('/activity/:id/undo', (request, reply) =>
    outcomes.once(reply, async () => {
      const [repository, operation_id] = [requiredField(request, 'repository'), request.params.id]
      const done = await desk.ask(visitorOf(request), 'undo', { repo_path: repository, operation_id })
      return { title: 'The write is undone', section, ...done, repository }
    }),
  )
}
