/** What git and the hosts print at any push. */
const ROUTINE =
  /^(Resolving deltas|Counting objects|Compressing objects|Enumerating objects|Unpacking objects|Checking connectivity|Total \d|\.+ Processing \d+ references|Processed \d+ references)/
/** Each of these is followed by a line with its address. */
const ALERTS = /^GitHub found \d+ vulnerabilit/
const INVITATIONS =
  /^(Create a (new )?pull request for|Visit the existing pull request|To create a merge request for|View merge request for)/

/** Those of a remote's lines that say something about this push. A caller who has no tool for it keeps the invitation. */
export function whatMatters(lines: string[], opensPullRequests: boolean): string[] {
  const isNotice = (line = ''): boolean =>
    ALERTS.test(line.trim()) || (opensPullRequests && INVITATIONS.test(line.trim()))
  return lines.filter(
    (line, at) =>
      !ROUTINE.test(line.trim()) && !isNotice(line) && !(/^\s*https?:\S+$/.test(line) && isNotice(lines[at - 1])),
  )
}
