import t from 'tap'
import { chatMessage } from '../../src/oversight/chat-message.js'

const link = 'https://git.example.com/console/approvals/1a'
const announcement = { id: '1a', repository: 'api', principal: 'agent', request: 'push `<!here>` @everyone', link }
const words = 'agent in api: push  ‹!here›  @everyone'
const text = `Approval 1a waits for a person. \`${words}\`\n${link}`

t.test('each chat gets the body that it takes', async (t) => {
  for (const url of [
    'https://hooks.slack.com/services/T/B/x',
    'https://chat.example.com/hooks/x',
    'https://discord.com/api/webhooks/1/x/slack',
  ])
    t.strictSame(chatMessage(url, announcement), {
      text,
      approval_id: '1a',
      repository: 'api',
      principal: 'agent',
      url: link,
    })
  t.strictSame(chatMessage('https://chat.googleapis.com/v1/spaces/A/messages?key=k', announcement), { text })
  const discord = 'https://discord.com/api/webhooks/1/x?thread_id=2'
  t.strictSame(chatMessage(discord, announcement), { content: text, allowed_mentions: { parse: [] } })
  t.ok(chatMessage(discord, { ...announcement, request: 'x'.repeat(5000) }).content.length <= 2000)
  for (const url of [
    'https://acme.webhook.office.com/webhookb2/a@b/IncomingWebhook/c/d',
    'https://prod-1.westus.logic.azure.com/workflows/a/triggers/manual/paths/invoke?sig=x',
    'https://a.environment.api.powerplatform.com/powerautomate/automations/direct/workflows/a/triggers/manual/paths/invoke',
  ]) {
    const { type, attachments } = chatMessage(url, announcement)
    const [{ contentType, content }] = attachments
    t.strictSame(
      [type, contentType, content.type],
      ['message', 'application/vnd.microsoft.card.adaptive', 'AdaptiveCard'],
    )
    t.strictSame([content.body[1].inlines[0].text, content.actions[0].url], [words, link])
  }
})
