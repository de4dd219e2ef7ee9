import { Help, type Command, type Option } from "commander";
import { createProgram } from "../../host/cli/program.js";

/** Flags that the page explains once, so a usage line only names them. */
const COMMON = ["--url", "--data", "--json"];

/** The groups of flags that several commands share, by their heading in `--help`. */
const SHARED: Record<string, string> = {
  "Executor:": "the executor",
  "Request:": "the request",
  "Paying:": "paying",
  "Bounds:": "bounds",
  "Reading files:": "reading files",
};

const cell = (text: string) => text.replaceAll("|", "\\|");
const nameOf = (command: Command): string =>
  command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();
const leavesOf = (command: Command): Command[] =>
  command.commands.length === 0 ? [command] : command.commands.flatMap(leavesOf);

function table(options: readonly Option[]): string[] {
  const rows = options.map((option) => {
    const meaning = new Help().optionDescription(option).replaceAll("*", "\\*");
    return `| \`${cell(option.flags)}\` | ${cell(meaning)} |`;
  });
  return rows.length === 0 ? [] : ["| Flag | Meaning |", "|---|---|", ...rows, ""];
}

export function commandReference(): Record<string, string[]> {
  const program = createProgram();
  const commands = leavesOf(program);
  const flagsOf = (command: Command) => command.options.filter(({ hidden }) => !hidden);
  const groupOf = (command: Command, heading: string) =>
    flagsOf(command).filter(({ helpGroupHeading }) => helpGroupHeading === heading);
  const firstGroup = (heading: string) =>
    commands.map((command) => groupOf(command, heading)).find((group) => group.length > 0)!;

  function section(command: Command): string[] {
    const shared = Object.keys(SHARED).filter(
      (heading) => table(groupOf(command, heading)).join() === table(firstGroup(heading)).join(),
    );
    const rest = flagsOf(command).filter((flag) => !shared.includes(flag.helpGroupHeading!));
    const common = rest.filter(({ long }) => COMMON.includes(long!));
    const usage = command
      .usage()
      .replace("[options]", common.map(({ flags }) => `[${flags}]`).join(" "))
      .trim();
    const links = shared
      .map((heading) => SHARED[heading]!)
      .map((topic) => `[${topic}](#flags-for-${topic.replaceAll(" ", "-")})`);
    return [
      `\`${`${nameOf(command)} ${usage}`.trim()}\`: ${command.description()}.`,
      ...(links.length === 0 ? [] : [`It also takes the flags for ${links.join(", ")}.`]),
      "",
      ...table(rest.filter((flag) => !common.includes(flag))),
    ];
  }

  const groups = Object.entries(SHARED).flatMap(([heading, topic]) => [
    `## Flags for ${topic}`,
    "",
    ...table(firstGroup(heading)),
  ]);
  const sections = program.commands.flatMap((command) => [
    `## ${nameOf(command)}`,
    "",
    ...leavesOf(command).flatMap(section),
  ]);
  return { commands: [...sections, ...groups] };
}
