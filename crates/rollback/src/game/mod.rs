//! Rules written in Rust.

mod tick;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use self::tick::{Participant, Tick};
use crate::{
    Action, Call, Declaration, DeclarationError, Digest, Event, Fault, Features, InputLayout,
    Options, OutcomeCollector, Output, Play, PlayerId, Random, Rules, Simulation, StateSize, Step,
    hash,
};

/// The rules of a rollback game.
///
/// They must give the same state on every machine: keep all that changes in the state, draw
/// random numbers from the [`Tick`], and avoid `HashMap`'s order and the platform's `sin`.
///
/// ```
/// use thinwire_rollback::{Game, Random, Tick};
///
/// #[derive(serde::Deserialize)]
/// struct Keys {
///     pull: i32,
/// }
///
/// struct TugOfWar;
///
/// impl Game for TugOfWar {
///     const DECLARATION: &str = r#"{ "input": { "pull": { "range": [-1, 1] } } }"#;
///     type State = i32;
///     type Input = Keys;
///     type Command = ();
///
///     fn setup(&self, _: &mut Random) -> i32 {
///         0
///     }
///
///     fn step(&self, rope: &mut i32, tick: &mut Tick<Self>) {
///         *rope += tick.players.iter().map(|player| player.input.pull).sum::<i32>();
///     }
/// }
/// ```
pub trait Game: Sized + Send + Sync + 'static {
    /// The declaration as JSON, with the keys that a JavaScript game has.
    const DECLARATION: &str;

    /// All that changes. It must survive a trip through JSON.
    type State: Clone + Serialize + DeserializeOwned;

    /// A struct with the declared input fields.
    type Input: DeserializeOwned;

    /// An enum with a variant of the same name for each declared command, which holds its
    /// argument if it has one. A command whose argument does not fit its variant is skipped.
    type Command: DeserializeOwned;

    /// Makes a new room's state.
    fn setup(&self, random: &mut Random) -> Self::State;

    /// Makes a new room's state from its options, each of which has a value that the declaration
    /// allows. A game that declares options overrides this.
    fn setup_with(&self, _options: &Options, random: &mut Random) -> Self::State {
        self.setup(random)
    }

    /// Adds a player, before the frame's step.
    fn join(&self, _state: &mut Self::State, _player: PlayerId, _tick: &mut Tick<Self>) {}

    /// Runs one frame.
    fn step(&self, state: &mut Self::State, tick: &mut Tick<Self>);

    /// Removes a player, after the frame's step.
    fn leave(&self, _state: &mut Self::State, _player: PlayerId, _tick: &mut Tick<Self>) {}

    /// An object that lists show beside the room. With `"open": false`, quick matches pass it over.
    fn listing(&self, _state: &Self::State) -> Option<Value> {
        None
    }
}

/// A [`Game`] with its declaration checked, ready to start rooms.
pub struct GameRules<G>(Arc<Checked<G>>);

struct Checked<G> {
    game: G,
    input: InputLayout,
    frame_rate: u32,
    features: Features,
}

impl<G: Game> GameRules<G> {
    /// Checks the game's declaration, and that its input type fits it.
    pub fn new(game: G) -> Result<Self, DeclarationError> {
        let error = |field: &str, problem| DeclarationError { field: field.into(), problem };
        let Declaration { frame_rate, play, .. } = Declaration::parse(G::DECLARATION)?;
        let Play::Rollback(declaration) = play else {
            return Err(error("motion", "belongs to relay games, which have no rules".into()));
        };
        let input = declaration.input;
        read_input::<G>(&input, &[])
            .map_err(|cause| error("input", format!("does not fit the input type: {cause}")))?;
        let features = Features::parse(G::DECLARATION)?;
        Ok(Self(Arc::new(Checked { game, input, frame_rate, features })))
    }

    /// Starts one room's game from its setup, with the default options.
    pub fn simulation(&self, seed: u32) -> Result<GameSimulation<G>, Fault> {
        self.set_up(seed, &self.0.features.options.defaults())
    }

    fn set_up(&self, seed: u32, options: &Options) -> Result<GameSimulation<G>, Fault> {
        let state = guard(|| self.0.game.setup_with(options, &mut Random::for_setup(seed)))?;
        Ok(GameSimulation { rules: self.0.clone(), seed, state, output: Output::default() })
    }
}

impl<G> Clone for GameRules<G> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<G: Game> Rules for GameRules<G> {
    fn start(
        &self,
        seed: u32,
        options: &Options,
        state: Option<&str>,
    ) -> Result<Box<dyn Simulation>, Fault> {
        let mut simulation = self.set_up(seed, options)?;
        if let Some(state) = state {
            simulation.load(state)?;
        }
        Ok(Box::new(simulation))
    }

    fn outcome_collector(&self) -> OutcomeCollector {
        OutcomeCollector::new(&self.0.features, self.0.frame_rate)
    }
}

/// One room of a [`Game`].
pub struct GameSimulation<G: Game> {
    rules: Arc<Checked<G>>,
    seed: u32,
    state: G::State,
    /// The calls that the rules made in the last frame.
    output: Output,
}

impl<G: Game> GameSimulation<G> {
    /// The state.
    pub fn state(&self) -> &G::State {
        &self.state
    }

    fn tick(&self, step: &Step) -> Result<Tick<G>, Fault> {
        let mut players = Vec::with_capacity(step.players.len());
        for (&id, player) in &step.players {
            let input = read_input::<G>(&self.rules.input, &player.input)
                .map_err(|cause| Fault::new(format!("an input does not fit its type: {cause}")))?;
            let (name, user) = (player.name.clone(), player.profile.clone());
            players.push(Participant { id, name, user, input, saved: read_saved(step, id)? });
        }
        Ok(Tick {
            frame: step.frame,
            dt: 1.0 / f64::from(self.rules.frame_rate),
            random: Random::for_frame(self.seed, step.frame),
            players,
            commands: step.events.iter().filter_map(read_command::<G>).collect(),
            owner: step.owner(),
            output: Output::default(),
        })
    }

    fn to_value(&self) -> Result<Value, Fault> {
        serde_json::to_value(&self.state)
            .map_err(|cause| Fault::new(format!("the state cannot be saved: {cause}")))
    }
}

impl<G: Game> Simulation for GameSimulation<G> {
    fn step(&mut self, step: &Step) -> Result<(), Fault> {
        let mut tick = self.tick(step)?;
        let (game, state) = (&self.rules.game, &mut self.state);
        guard(|| {
            for event in step.events.iter().filter(|e| matches!(e.action, Action::Join { .. })) {
                game.join(state, event.player, &mut tick);
            }
            game.step(state, &mut tick);
            for event in step.events.iter().filter(|event| event.action == Action::Leave) {
                game.leave(state, event.player, &mut tick);
            }
        })?;
        self.output = tick.output;
        Ok(())
    }

    fn take_calls(&mut self) -> Vec<Call> {
        std::mem::take(&mut self.output).into_calls()
    }

    fn listing(&mut self) -> Result<Option<Value>, Fault> {
        guard(|| self.rules.game.listing(&self.state))
    }

    fn save(&mut self) -> Result<String, Fault> {
        to_json(&self.to_value()?)
    }

    fn load(&mut self, state: &str) -> Result<(), Fault> {
        self.state = serde_json::from_str(state)
            .map_err(|cause| Fault::new(format!("the saved state cannot be read: {cause}")))?;
        Ok(())
    }

    fn hash(&mut self) -> Result<Option<Digest>, Fault> {
        Ok(Some(Digest::Word(hash(&self.to_value()?))))
    }

    fn save_and_hash(&mut self) -> Result<(String, Option<Digest>), Fault> {
        let state = self.to_value()?;
        Ok((to_json(&state)?, Some(Digest::Word(hash(&state)))))
    }

    fn copy_from(&mut self, other: &mut Self) -> Result<(), Fault> {
        self.state.clone_from(&other.state);
        Ok(())
    }
}

fn to_json(state: &Value) -> Result<String, Fault> {
    let json = serde_json::to_string(state).expect("a value has only string keys");
    StateSize(json.len()).check().map(|()| json)
}

fn read_input<G: Game>(layout: &InputLayout, packed: &[u8]) -> serde_json::Result<G::Input> {
    let fields = layout.unpack(packed);
    // A game with no fields may use `()`.
    let none = fields.is_empty().then(|| serde_json::from_value(Value::Null).ok()).flatten();
    none.map_or_else(|| serde_json::from_value(fields.into()), Ok)
}

fn read_saved(step: &Step, player: PlayerId) -> Result<Map<String, Value>, Fault> {
    let json = step.events.iter().find_map(|event| match &event.action {
        Action::Saved(json) if event.player == player => Some(json),
        _ => None,
    });
    json.map_or_else(|| Ok(Map::new()), |json| serde_json::from_str(json))
        .map_err(|cause| Fault::new(format!("a player's saved data cannot be read: {cause}")))
}

fn read_command<G: Game>(event: &Event) -> Option<(PlayerId, G::Command)> {
    let Action::Command { name, argument, .. } = &event.action else { return None };
    let argument =
        if argument.is_empty() { Value::Null } else { serde_json::from_str(argument).ok()? };
    let variant = Map::from_iter([(name.to_string(), argument)]);
    Some((event.player, serde_json::from_value(variant.into()).ok()?))
}

/// Turns a panic in the rules into a fault of their room. The panic hook has logged where it was.
fn guard<T>(rules: impl FnOnce() -> T) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(rules)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Fault::new(format!("the rules panicked: {text}"))
    })
}
