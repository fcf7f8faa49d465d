import { isPlaceholder, looksRandom, MOST_JUDGED } from './secret-values.js'

export interface Secret {
  start: number
  end: number
  kind: string
  /** A key or token format, rather than a guess from a name or a position. */
  sure: boolean
  /** Where the text starts that gave it away, if that stays readable. */
  lead?: number
}

/**
 * `inside` counts in the middle of a word too. `label` is a prefix that stays readable. `weak` is a prefix that
 * identifiers have as well, so the rest must look random.
 */
type Prefix = 'inside' | 'label' | 'weak'

// In a body, `#` is a letter or digit, `~` is base64url, `%` is base64 and `&` is a hex digit.
const CLASSES: Record<string, string> = { '#': '[A-Za-z0-9]', '~': '[\\w-]', '%': '[A-Za-z0-9+/]', '&': '[0-9a-fA-F]' }

// A body either fails within a bounded stretch or is consumed, so matching is linear. JWT's can fail late, but
// only once for each word.
const FORMATS: [kind: string, prefixes: string, body: string, prefix?: Prefix][] = [
  ['AWS_KEY', 'AKIA ASIA ABIA ACCA', '[A-Z0-9]{16}(?![A-Z0-9])', 'inside'],
  ['AWS_KEY', 'ABSK bedrock-api-key-', '%{100,}=*'],
  ['AZURE_KEY', 'AccountKey= SharedAccessKey=', '%{20,}=*', 'label'],
  ['AZURE_KEY', '?sig= &sig= ;sig=', '[A-Za-z0-9\\x25+/]{20,}=*', 'label'],
  ['GOOGLE_KEY', 'AIza', '~{35,}'],
  ['GOOGLE_KEY', 'GOCSPX- ya29.', '(?:[a-z]\\.)?~{28,}'],
  ['GH_TOKEN', 'ghp_ gho_ ghu_ ghs_ ghr_', '#{1,24}_eyJ~{8,}(?:\\.~+){0,2}|#{36,}', 'inside'],
  ['GH_TOKEN', 'github_pat_', '\\w{20,}', 'inside'],
  ['GITLAB_TOKEN', 'glpat- glptt- glrt- gldt-', '~{20,}(?:\\.[0-9a-z]{2}\\.?[0-9a-z]{7,9}\\b)?', 'inside'],
  ['GITLAB_TOKEN', 'glcbt- glffct- glft- glimt- glagent- gloas- glsoat- GR1348941', '~{20,}'],
  ['GITLAB_TOKEN', '_gitlab_session=', '[0-9a-z]{32}', 'label'],
  ['GATEWAY_TOKEN', 'gmg_ gmc_', '&{64}', 'inside'],
  ['JWT', 'eyJ', '~{4,}\\.~{4,}\\.~*'],
  ['NPM_TOKEN', 'npm_', '#{20,}', 'inside'],
  ['PYPI_TOKEN', 'pypi-', '(?=~{0,40}#{16})~{16,}', 'inside'],
  ['HF_TOKEN', 'hf_ api_org_', '#{34,}'],
  ['SLACK_TOKEN', 'xoxb- xoxa- xoxp- xoxr- xoxs- xoxo- xoxe- xoxc-', '[A-Za-z0-9-]{10,}', 'inside'],
  ['SLACK_TOKEN', 'xapp-', '\\d-[A-Za-z0-9-]{20,}'],
  ['STRIPE_KEY', 'sk_live_ rk_live_ sk_prod_ rk_prod_ sk_test_ rk_test_', '#{24,}', 'inside'],
  ['STRIPE_KEY', 'whsec_', '%{32,}=*'],
  [
    'WEBHOOK',
    'hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/',
    '(?:#{1,24}/){2,3}#{20,}',
    'label',
  ],
  ['WEBHOOK', 'discord.com/api/webhooks/ discordapp.com/api/webhooks/', '\\d{15,22}/~{40,}', 'label'],
  ['WEBHOOK', 'webhook.office.com/webhookb2/', '[\\w@/-]{100,}', 'label'],
  ['API_KEY', 'sk-', '(?:proj|ant|svcacct|admin)-~{20,}|(?=~{0,80}#{20})~{20,}'], // OpenAI, Anthropic
  ['API_KEY', 'gsk_ xai- pplx- r8_', '#{37,}', 'weak'], // Groq, xAI, Perplexity, Replicate
  ['API_KEY', 'SG.', '~{20,24}\\.~{39,}'], // SendGrid
  ['API_KEY', 'xkeysib-', '&{64}-#{16}'], // Brevo
  ['API_KEY', 'SK', '&{32}\\b'], // Twilio
  ['API_KEY', 'shpat_ shpca_ shppa_ shpss_', '#{32,}'], // Shopify
  ['API_KEY', 'sq0atp- sq0csp-', '~{22,}'], // Square
  ['API_KEY', 'dop_v1_ doo_v1_ dor_v1_', '&{64}'], // DigitalOcean
  ['API_KEY', 'dapi', '&{32}(?:-\\d)?\\b'], // Databricks
  ['API_KEY', 'dckr_pat_ dckr_oat_', '~{27,}'], // Docker Hub
  ['API_KEY', 'hvs. hvb. hvr.', '~{24,}', 'weak'], // Vault
  ['API_KEY', 'dp.pt. dp.st. dp.sa. dp.ct.', '(?:~{1,35}\\.)?#{40,}'], // Doppler
  ['API_KEY', 'ops_eyJ sntrys_eyJ eyJrIjoi', '[\\w+/=]{60,}'], // 1Password, Sentry, Grafana
  ['API_KEY', 'A3-', '[A-Z0-9]{6}-[A-Z0-9-]{11,12}(?:-[A-Z0-9]{5}){3}\\b'], // 1Password
  ['API_KEY', 'AGE-SECRET-KEY-1', '[A-Z0-9]{58}'],
  ['API_KEY', 'glc_ glsa_', '[\\w+/]{32,}=*', 'weak'], // Grafana
  ['API_KEY', 'NRAK- NRII-', '~{27,}'], // New Relic
  ['API_KEY', 'dt0c01.', '#{24}\\.#{64}'], // Dynatrace
  ['API_KEY', 'sntryu_ rubygems_ pul- sbp_ shippo_live_ shippo_test_ s-s4t2ud- s-s4t2af-', '&{40,}'], // Sentry, RubyGems, Pulumi, Supabase, Shippo, 42
  ['API_KEY', 'squ_ sqp_ sqa_ sgp_', '(?:&{16}_|local_)?&{40}'], // SonarQube, Sourcegraph
  ['API_KEY', 'lin_api_ ntn_ pnu_ nfp_ rdme_ CLOJARS_ ico- p8e-', '#{32,}', 'weak'], // Linear, Notion, Prefect, Netlify, ReadMe, Clojars, Infracost, Adobe
  ['API_KEY', 'PMAK-', '&{24}-&{34}'], // Postman
  ['API_KEY', 'ATATT3 ATCTT3', '[\\w=-]{100,}'], // Atlassian
  ['API_KEY', 'AKCp cmVmdGtu', '#{56,69}\\b'], // Artifactory
  ['API_KEY', 'EZAK EZTK', '#{54}\\b'], // EasyPost
  ['API_KEY', 'EAAM EAAC', '#{100,}(?![\\w+/=])'], // Facebook
  ['API_KEY', 'LTAI', '#{20}\\b'], // Alibaba
  ['API_KEY', 'HRKU- fo1_ figd_ fio-u- tfp_ tk-us- duffel_live_ duffel_test_ sha256~', '~{36,}', 'weak'], // Heroku, Fly, Figma, Frame.io, Typeform, Scalingo, Duffel, OpenShift
  ['API_KEY', 'fm1a_ fm1r_ fm2_', '%{100,}=*'], // Fly
  ['API_KEY', 'pscale_tkn_ pscale_pw_ pscale_oauth_ sb_secret_ tskey-', '~{30,}', 'weak'], // PlanetScale, Supabase, Tailscale
  ['API_KEY', 'FLWSECK- FLWSECK_TEST-', '#{32}-X'], // Flutterwave
  ['API_KEY', 'API-', '[A-Z0-9]{26,32}\\b', 'weak'], // Octopus Deploy
  ['API_KEY', 'sm_aat_ sm_pat_ sm_sat_', '#{16}\\b', 'weak'], // SettleMint
  ['API_KEY', 'v1.0-', '&{24}-&{146}'], // Cloudflare
]

/** Formats whose mark is not at the front: what stands before the mark, and what behind it. */
const MARKED: [kind: string, before: string, mark: string, body: string][] = [
  ['AZURE_KEY', '#{75,76}', 'AZDO', '#{4,5}\\b'],
  ['AZURE_KEY', '(?<=^|[^\\w.\\x7e]|\\\\[nrt])[\\w.\\x7e]{3}\\d', 'Q~', '[\\w.\\x7e-]{31,34}(?![\\w\\x7e-])'],
  ['API_KEY', '#{14}', '.atlasv1.', '[\\w=-]{60,}'], // Terraform
  ['API_KEY', '(?<!\\d)\\d{8,12}', ':AA', '~{32,33}(?!~)'], // Telegram
  ['API_KEY', '#{6}_#{29}', '_mmk', '\\b'], // MaxMind
  ['API_KEY', '(?<!&)&{32}', '-us', '\\d{1,2}\\b'], // Mailchimp
]

const literal = (text: string): string => text.replace(/[.?]/g, '\\$&')
const compile = (pattern: string): RegExp =>
  new RegExp(
    pattern.replace(/[#~%&]/g, (sign) => CLASSES[sign] ?? sign),
    'y',
  )

const BY_MARK = new Map<string, { kind: string; body: RegExp; before?: RegExp; prefix?: Prefix | undefined }>()
for (const [kind, prefixes, body, prefix] of FORMATS) {
  const format = { kind, body: compile(body), prefix }
  for (const mark of prefixes.split(' ')) BY_MARK.set(mark, format)
}
for (const [kind, before, mark, body] of MARKED)
  BY_MARK.set(mark, { kind, body: compile(body), before: compile(`(?<=(${before}))`), prefix: 'inside' })

// One pass over plain words finds the few places where a format is worth trying. The longer of two marks goes first.
const MARKS = new RegExp([...BY_MARK.keys()].sort().reverse().map(literal).join('|'), 'g')
// What may stand before a token: a boundary, a patch's minus sign, or an escape.
const WORD_START = /(?<=^|[^\w-]|(?:^|[\n\t:])[-+ ]?-|\\[nrt]|%[0-9A-F]{2})/y
const WORDS = /^(?:[a-z]+(?:[_-][a-z]+)+|[A-Z]+(?:[_-][A-Z]+)+)(?:[_-]?\d{1,3})?$/

export function matchAt(sticky: RegExp, text: string, at: number): RegExpExecArray | null {
  sticky.lastIndex = at
  return sticky.exec(text)
}

/** Tokens whose format gives them away. */
export function findTokens(text: string): Secret[] {
  const secrets: Secret[] = []
  MARKS.lastIndex = 0
  for (let match = MARKS.exec(text); match; match = MARKS.exec(text)) {
    const { index, 0: mark } = match
    const bodyAt = MARKS.lastIndex
    MARKS.lastIndex = index + 1
    const format = BY_MARK.get(mark)
    if (!format) continue
    const { kind, prefix, before } = format
    if (prefix !== 'inside' && prefix !== 'label' && !matchAt(WORD_START, text, index)) continue
    const front = before ? matchAt(before, text, index)?.[1] : ''
    const body = front === undefined ? undefined : matchAt(format.body, text, bodyAt)?.[0]
    if (front === undefined || body === undefined) continue
    const end = bodyAt + body.length
    MARKS.lastIndex = end
    const judged = (front + body).slice(0, MOST_JUDGED)
    if (WORDS.test(judged) || isPlaceholder(judged) || (prefix === 'weak' && !looksRandom(judged, 0))) continue
    const place = prefix === 'label' ? { start: bodyAt, lead: index } : { start: index - front.length }
    secrets.push({ ...place, end, kind, sure: true })
  }
  return secrets
}
