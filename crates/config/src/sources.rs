//! Where settings come from, and which source wins.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use super::error::ConfigError;
use super::files::{self, Entry};
use super::settings::{self, Setting, SettingKind};

/// The sources, from the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    /// A default that a command has in place of the usual one.
    Preset,
    Toml,
    EnvFile,
    Environment,
    Flag,
}

struct Given {
    layer: Layer,
    /// The setting as the operator wrote it, and where.
    origin: String,
    values: Vec<String>,
}

/// The text given for each setting by its strongest source.
#[derive(Default)]
pub struct Sources {
    given: HashMap<&'static str, Given>,
    /// What was ignored, for the log.
    pub warnings: Vec<String>,
}

impl Sources {
    /// Adds a flag's values, or one set by a program that embeds the server.
    pub fn add_flag(&mut self, key: &str, values: Vec<String>) -> Result<(), ConfigError> {
        let setting = by_key(key, "")?;
        self.add(setting, Layer::Flag, format!("--{key}"), values);
        Ok(())
    }

    /// Adds a command's own default, which every other source beats.
    pub fn add_preset(&mut self, setting: &Setting, value: &str) {
        self.add(setting, Layer::Preset, setting.to_string(), vec![value.to_owned()]);
    }

    pub fn add_environment(&mut self) -> Result<(), ConfigError> {
        for (name, value) in std::env::vars_os() {
            let Some(name) = name.to_str() else { continue };
            if let Some(setting) = settings::all().find(|setting| setting.variable == name) {
                let value = value.to_str().ok_or(ConfigError(format!("{name}: not UTF-8")))?;
                self.add(setting, Layer::Environment, name.to_owned(), split(setting, value));
            } else if let Some(meant) =
                meant_variable(name).filter(|_| name.starts_with("THINWIRE_"))
            {
                self.warnings.push(format!("{name} is not a setting; did you mean {meant}?"));
            }
        }
        Ok(())
    }

    /// Other programs may share such a file, so a strange name is refused only if it looks like
    /// one of ours misspelt.
    pub fn add_env_file(&mut self, path: &Path) -> Result<(), ConfigError> {
        for Entry { name, values, place } in files::read_env(path)? {
            if let Some(setting) = settings::all().find(|setting| setting.variable == name) {
                let values = split(setting, &values.concat());
                self.add(setting, Layer::EnvFile, format!("{place}: {name}"), values);
            } else if let Some(meant) = meant_variable(&name) {
                return Err(ConfigError(format!("{place}: unknown {name}; did you mean {meant}?")));
            } else {
                self.warnings.push(format!("{place}: {name} is not a setting, and is ignored"));
            }
        }
        Ok(())
    }

    pub fn add_toml(&mut self, path: &Path) -> Result<(), ConfigError> {
        for Entry { name, values, place } in files::read_toml(path)? {
            let setting = by_key(&name, &format!("{place}: "))?;
            if values.len() > 1 && !matches!(setting.kind, SettingKind::List(_)) {
                return Err(ConfigError(format!("{place}: {name} takes one value, not a list")));
            }
            self.add(setting, Layer::Toml, format!("{place}: {name}"), values);
        }
        Ok(())
    }

    /// The source that gave this setting, if any did.
    pub fn layer(&self, setting: &Setting) -> Option<Layer> {
        self.given.get(setting.key).map(|given| given.layer)
    }

    /// Every value of a setting, or else its default if it has one.
    pub fn list<T, E: Display>(
        &self,
        setting: &Setting,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Vec<T>, ConfigError> {
        let texts: Vec<&str> = match self.given.get(setting.key) {
            Some(given) => given.values.iter().map(String::as_str).collect(),
            None => Some(setting.default).into_iter().filter(|text| !text.is_empty()).collect(),
        };
        let parse_one = |text: &str| {
            parse(text).map_err(|cause| match setting.kind {
                SettingKind::Secret => self.error(setting, cause),
                _ => self.error(setting, format_args!("{text:?} is wrong: {cause}")),
            })
        };
        texts.into_iter().map(parse_one).collect()
    }

    pub fn optional<T, E: Display>(
        &self,
        setting: &Setting,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>, ConfigError> {
        Ok(self.list(setting, parse)?.pop())
    }

    /// For a setting with a default.
    pub fn get<T, E: Display>(
        &self,
        setting: &Setting,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<T, ConfigError> {
        self.optional(setting, parse)?.ok_or_else(|| self.error(setting, "a value is needed"))
    }

    /// A setting with two names. The stronger source wins, and within one source they must agree.
    pub fn get_either<T: PartialEq, E: Display>(
        &self,
        first: &Setting,
        second: &Setting,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<T, ConfigError> {
        let (by_first, by_second) = (self.get(first, &parse)?, self.get(second, &parse)?);
        match self.given.get(second.key) {
            Some(other) if self.layer(first) == Some(other.layer) && by_first != by_second => {
                let cause = format!("contradicts {}, which is the same setting", other.origin);
                Err(self.error(first, cause))
            }
            _ if self.layer(second) > self.layer(first) => Ok(by_second),
            _ => Ok(by_first),
        }
    }

    /// Two settings that must be given together or not at all.
    pub fn pair<T, E: Display>(
        &self,
        first: &Setting,
        second: &Setting,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<(T, T)>, ConfigError> {
        match (self.optional(first, &parse)?, self.optional(second, &parse)?) {
            (Some(_), None) => Err(self.error(first, format!("needs {second} too"))),
            (None, Some(_)) => Err(self.error(second, format!("needs {first} too"))),
            (first, second) => Ok(first.zip(second)),
        }
    }

    /// An error that names the setting as the operator wrote it.
    pub fn error(&self, setting: &Setting, cause: impl Display) -> ConfigError {
        match self.given.get(setting.key) {
            Some(given) => ConfigError(format!("{}: {cause}", given.origin)),
            None => ConfigError(format!("{setting}: {cause}")),
        }
    }

    fn add(&mut self, setting: &Setting, layer: Layer, origin: String, mut values: Vec<String>) {
        values.retain(|value| !value.is_empty());
        if !values.is_empty() && self.layer(setting) <= Some(layer) {
            self.given.insert(setting.key, Given { layer, origin, values });
        }
    }
}

impl Display for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.kind {
            SettingKind::Secret => f.write_str(self.variable),
            _ => write!(f, "--{} ({})", self.key, self.variable),
        }
    }
}

fn split(setting: &Setting, value: &str) -> Vec<String> {
    match setting.kind {
        SettingKind::List(_) => value.split(',').map(|item| item.trim().to_owned()).collect(),
        SettingKind::Secret => vec![value.to_owned()],
        _ => vec![value.trim().to_owned()],
    }
}

fn by_key(name: &str, prefix: &str) -> Result<&'static Setting, ConfigError> {
    let key = name.replace('_', "-");
    settings::all().find(|setting| setting.key == key).ok_or_else(|| {
        let (lower, upper) = (key.to_lowercase(), name.to_uppercase());
        let meant = settings::all().find(|s| s.variable == upper || is_near(s.key, &lower));
        let hint = meant.map(|meant| format!("; did you mean {}?", meant.key)).unwrap_or_default();
        ConfigError(format!("{prefix}unknown setting {name:?}{hint}"))
    })
}

fn meant_variable(name: &str) -> Option<&'static str> {
    let name = name.to_uppercase();
    let near = settings::all().map(|setting| setting.variable).filter(|ours| is_near(ours, &name));
    near.min_by_key(|ours| strsim::osa_distance(ours, &name))
}

fn is_near(ours: &str, theirs: &str) -> bool {
    strsim::osa_distance(ours, theirs) <= 2
}
