/** A read's answer that it has none yet. The main thread pauses, with no worker held, and then runs the tool again. */
export interface Later {
  kind: 'later'
  pauseSeconds: number
  /** The arguments of the next run. */
  args: Record<string, unknown>
  /** Those of a run that answers at once, for a gateway that is stopping. */
  lastArgs: Record<string, unknown>
  progress: { progress: number; total: number; message: string }
}

export const isLater = (result: unknown): result is Later => (result as Later | undefined)?.kind === 'later'
