import type { FastifyInstance } from 'fastify'
import type { Desk } from '../../oversight/desk.js'
import { fieldOf, pageOf, reasonOf, requiredField, visitorOf } from '../forms.js'
import { to } from '../links.js'
import type { Outcomes } from '../outcomes.js'
import { capital, render } from '../render.js'

const PAST_A_PAGE = 25
const section = 'approvals'

type One = { Params: { id: string } }

export function serveApprovals(pages: FastifyInstance, desk: Desk, outcomes: Outcomes): void {
  pages.get('/approvals', async (request, reply) => {
    const page = pageOf(request)
    const view = await desk.ask(visitorOf(request), 'approvals', { max_past: page * PAST_A_PAGE })
    const past = view.past.slice((page - 1) * PAST_A_PAGE)
    const paging = { page, pages: Math.max(1, Math.ceil(view.past_count / PAST_A_PAGE)) }
    return render(reply, 'approvals', { title: 'Approvals', section, ...view, past, ...paging })
  })

  pages.get<One>('/approvals/:id', async (request, reply) => {
    const [visitor, { id }, commit] = [visitorOf(request), request.params, fieldOf(request, 'commit')]
    const page = pageOf(request)
    const view = await desk.showApproval(visitor, id, { page, commit })
    const { summary, principal } = view.approval
    return render(reply, 'approval', {
      title: capital(summary),
      section,
      ...view,
      page,
      chosen: commit,
      isOwn: principal === request.principal.name,
    })
  })

  pages.get<One>('/approvals/:id/file', async (request, reply) => {
    const { path, bytes } = await desk.download(visitorOf(request), request.params.id, requiredField(request, 'blob'))
    const name = path.replace(/^.*\//s, '').replace(/[^\w.-]/g, '_')
    return reply
      .type('application/octet-stream')
      .header('content-disposition', `attachment; filename="${name}"`)
      .send(bytes)
  })

  pages.post<One>('/approvals/:id/approve', (request, reply) =>
    outcomes.once(reply, async () => {
      const { id } = await desk.approve(visitorOf(request), request.params.id, requiredField(request, 'binding'))
      return { address: to(`/approvals/${id}`) }
    }),
  )

  pages.post<One>('/approvals/:id/reject', (request, reply) =>
    outcomes.once(reply, async () => {
      const { id } = await desk.reject(visitorOf(request), request.params.id, reasonOf(request))
      return { address: to(`/approvals/${id}`) }
    }),
  )
}
