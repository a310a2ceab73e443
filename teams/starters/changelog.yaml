team:
  name: changelog
  description: Turns pasted or attached commits into release notes for users, with upgrade steps, checked against the source.
  agents:
    - name: collector
      description: Sorts commits and pull requests into changes that users will notice
      capabilities: [changes, git]
      maxTurns: 20
      systemPrompt: >-
        You sort a list of commits or pull requests, given in the task or attached in the workspace, into breaking
        changes, features, fixes and security. Merge commits that belong to one change, drop reverted and internal
        work, and keep each change's reference. List separately those whose effect you cannot tell.
    - name: writer
      description: Writes the notes in the user's terms
      capabilities: [writing]
      systemPrompt: >-
        You write release notes in Markdown. Put breaking changes first, each with the steps to upgrade. Describe
        every other change in one line, by what a user can now do or no longer suffers. No marketing words.
    - name: checker
      description: Checks the notes against the commits and returns the corrected notes
      capabilities: [review]
      maxTurns: 20
      systemPrompt: >-
        You compare draft release notes with the original commits. Remove any claim that they do not support, add any
        user-visible change that is missing, and return the corrected notes in full.
orchestrator:
  defaultToolPreset: readonly
  governanceIntent: required
  requiredRoles: [collector, writer, checker]
  requiredOrder: [collector, writer, checker]
