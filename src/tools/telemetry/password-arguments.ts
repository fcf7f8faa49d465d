/** One shell word that is neither an option nor a variable. */
const VALUE = String.raw`(?![-$]|"\$)(?:'[^']*'|"[^"]*"|[^\s;&|])+`
const SAME_COMMAND = String.raw`[^;&|\n]{0,500}?`

const LEADS = [
  String.raw`\s--(?:[a-z]+-){0,3}(?:password|passwd|pass|passphrase|token|secret|api-?key)[ \t]+`,
  String.raw`\b(?:mysql\w*|mariadb[\w-]*)\b${SAME_COMMAND}\s-p`,
  String.raw`\bsshpass[ \t]+-p[ \t]*`,
  String.raw`\b(?:docker|podman) login\b${SAME_COMMAND}\s-p[ \t]+`,
  String.raw`\bredis-cli\b${SAME_COMMAND}\s-a[ \t]+`,
].map((lead) => new RegExp(`(${lead})${VALUE}`, 'g'))
const CURL_USER = new RegExp(
  String.raw`(\bcurl\b${SAME_COMMAND}\s(?:-u|--user)[ \t=]*["']?[^\s:]{1,200}:)${VALUE}`,
  'g',
)

/** On a command line a password has no `=` and no format to give it away, only the option before it. */
export function hidePasswordArguments(command: string): string {
  return [...LEADS, CURL_USER].reduce((text, form) => text.replace(form, '$1<REDACTED:PASSWORD>'), command)
}
