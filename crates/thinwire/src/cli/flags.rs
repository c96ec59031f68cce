//! The settings as flags, and the gathering of all their sources.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use thinwire_server::config::settings::{self, GROUPS, Setting, SettingKind};
use thinwire_server::config::{ConfigError, Sources};

const DEFAULT_FILE: &str = "thinwire.toml";

/// The defaults that a command has in place of the usual ones.
pub type Presets = [(&'static Setting, &'static str)];

/// Adds a flag for every setting.
pub fn for_serving(command: Command) -> Command {
    let secrets = settings::all().filter(|setting| setting.kind == SettingKind::Secret);
    let secrets: String =
        secrets.map(|secret| format!("\n  {}\n      {}", secret.variable, secret.help)).collect();
    for_one_job(command, &settings::all().collect::<Vec<_>>(), &[]).after_help(format!(
        "Secrets have no flags, since command lines are public:{secrets}\n\n\
         A flag beats the environment, which beats --env-file, which beats {DEFAULT_FILE}.\n\
         The keys of {DEFAULT_FILE} are the flags' names."
    ))
}

/// Adds a flag for every setting, and lists in the help only those that are `shown`, with their
/// presets as the defaults.
pub fn for_one_job(command: Command, shown: &[&Setting], presets: &Presets) -> Command {
    let flag = |setting: &Setting| {
        let preset = presets.iter().find(|(its, _)| its.key == setting.key);
        let flag = match preset {
            Some(&(_, default)) => flag(&Setting { default, help: setting.purpose(), ..*setting }),
            None => flag(setting),
        };
        Some(flag?.hide(!shown.iter().any(|it| it.key == setting.key)))
    };
    let flags = GROUPS.iter().flat_map(|(heading, settings)| {
        settings.iter().filter_map(|setting| flag(setting)).map(|flag| flag.help_heading(*heading))
    });
    let rest = "This also takes the server's other settings, which `thinwire serve --help` lists.";
    command.args(files()).args(flags).after_help(rest)
}

/// Adds the flags that say where the store is.
pub fn for_the_store(command: Command) -> Command {
    let flags = settings::OF_THE_STORE.iter().filter_map(|setting| flag(setting));
    command.args(
        files().into_iter().chain(flags).map(|flag| flag.global(true).help_heading("Settings")),
    )
}

/// `thinwire --privileged ann user add ann` would otherwise seem to do what it does not.
pub fn check_placement(matches: &ArgMatches, serving: &[&str]) -> anyhow::Result<()> {
    let names: Vec<_> = std::iter::successors(matches.subcommand(), |(_, it)| it.subcommand())
        .map(|(name, _)| name)
        .collect();
    let Some(command) = names.first().filter(|_| !serving.contains(&names.join(" ").as_str()))
    else {
        return Ok(());
    };
    let of_the_store =
        |it: &Setting| settings::OF_THE_STORE.iter().any(|store| store.key == it.key);
    let given = |it: &Setting| matches.try_contains_id(&id(it)).unwrap_or(false);
    match settings::all().find(|it| given(it) && !of_the_store(it)) {
        Some(stray) => anyhow::bail!(
            "before `{command}`, --{} is a server's flag and has no effect",
            stray.key
        ),
        None => Ok(()),
    }
}

/// Reads the flags, wherever they stand among the subcommands, and then the weaker sources.
pub fn sources(matches: &ArgMatches) -> Result<Sources, ConfigError> {
    let levels: Vec<_> =
        std::iter::successors(Some(matches), |level| Some(level.subcommand()?.1)).collect();
    let mut sources = Sources::default();
    for (level, setting) in
        levels.iter().flat_map(|level| settings::all().map(move |it| (level, it)))
    {
        if let Ok(Some(values)) = level.try_get_many::<String>(&id(setting)) {
            sources.add_flag(setting.key, values.cloned().collect())?;
        }
    }
    sources.add_environment()?;
    let path = |id| levels.iter().rev().find_map(|level| level.try_get_one::<PathBuf>(id).ok()?);
    if let Some(file) = path("env-file") {
        sources.add_env_file(file)?;
    }
    let default = Some(Path::new(DEFAULT_FILE)).filter(|file| file.exists());
    if let Some(file) = path("config").map(PathBuf::as_path).or(default) {
        sources.add_toml(file)?;
    }
    Ok(sources)
}

fn files() -> [Arg; 2] {
    let file =
        |name| Arg::new(name).long(name).value_name("FILE").value_parser(value_parser!(PathBuf));
    [
        file("config").help(format!("Read settings from this TOML file [default: {DEFAULT_FILE}]")),
        file("env-file").help("Read variables from this file of NAME=value lines"),
    ]
}

/// Apart from the ids of a subcommand's own arguments.
fn id(setting: &Setting) -> String {
    format!("setting-{}", setting.key)
}

fn flag(setting: &Setting) -> Option<Arg> {
    let Setting { key, variable, kind, default, help } = *setting;
    let default_is_off = default != "true";
    let default = if default.is_empty() { String::new() } else { format!(" [default: {default}]") };
    let flag = Arg::new(id(setting)).long(key).help(format!("{help}{default} [env: {variable}]"));
    match kind {
        SettingKind::Value(name) => {
            Some(flag.value_name(name).allow_negative_numbers(true).overrides_with(id(setting)))
        }
        SettingKind::List(name) => Some(flag.value_name(name).action(ArgAction::Append)),
        SettingKind::Switch => Some(
            flag.value_name("BOOL")
                .num_args(0..=1)
                // The next word could be a subcommand. But a switch that is on by default is only
                // given to turn it off, so there that word is its value.
                .require_equals(default_is_off)
                .default_missing_value("true"),
        ),
        SettingKind::Secret => None,
    }
}
