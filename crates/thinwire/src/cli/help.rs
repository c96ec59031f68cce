//! The top-level help, which lists the commands by who needs them.

use clap::Command;

const READERS: [(&str, &[&str]); 3] = [
    ("Making a game", &["new", "dev", "check", "sdk", "replay", "analyze"]),
    ("Hosting Noita Together or okayworld", &["noita", "import"]),
    ("Running a server", &["serve", "user", "token", "backup", "migrate", "load"]),
];

/// clap has one heading for all subcommands, so the lists go into its template.
pub fn by_reader(command: Command) -> Command {
    let styles = command.get_styles();
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    let line = |name: &&str| {
        let about = command.find_subcommand(name).and_then(Command::get_about);
        let about = about.expect("each listed name is a documented command");
        format!("  {literal}{name:<9}{literal:#}{about}\n")
    };
    let list = |(reader, names): (&str, &[&str])| {
        format!("{heading}{reader}:{heading:#}\n{}\n", names.iter().map(line).collect::<String>())
    };
    let lists = READERS.map(list).concat();
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n\
         {lists}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    );
    command.help_template(template).after_help(
        "`thinwire COMMAND --help` describes a command. With no command it serves, \
         and takes the settings of `thinwire serve`.",
    )
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_listed() {
        let listed: BTreeSet<_> = READERS.iter().flat_map(|(_, names)| *names).copied().collect();
        let command = crate::cli::Cli::command();
        assert_eq!(listed, command.get_subcommands().map(Command::get_name).collect());
    }
}
