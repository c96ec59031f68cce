//! The three kinds of rules, and the state that each gives.

use thinwire_native::wire::Welcome;
use thinwire_rollback::Simulation;

use crate::{Fault, Frame, Game, GameRules, Loader, Room};

/// The rules of a relay game, which has none.
#[derive(Clone, Copy, Debug)]
pub struct NoRules;

impl Loader for NoRules {
    type Simulation = Box<dyn Simulation + Send>;

    fn load(&mut self, welcome: &Welcome) -> Result<Self::Simulation, Fault> {
        Err(Fault::new(format!("{} is a rollback game, and needs its rules", welcome.room.game)))
    }
}

impl<G: Game> Room<GameRules<G>> {
    /// The predicted present. Ask anew for each picture.
    pub fn state(&mut self) -> Result<&G::State, Fault> {
        Ok(self.predict()?.state())
    }

    /// The newest state that no late event can change, and its frame. Declare winners from this.
    pub fn final_state(&mut self) -> Result<(Frame, &G::State), Fault> {
        let predictor = self.predictor()?;
        Ok((predictor.final_frame(), predictor.final_state().state()))
    }
}

#[cfg(feature = "script")]
pub use script::Script;

#[cfg(feature = "script")]
mod script {
    use serde_json::Value;
    use thinwire_script::{Game, GameSimulation};

    use super::{Fault, Frame, Loader, Room, Simulation, Welcome};
    use crate::Declaration;

    /// Whichever JavaScript rules the server sends, run on QuickJS.
    ///
    /// A room with these rules is not `Send`: keep it on one thread, such as in a `LocalSet`.
    #[derive(Clone, Copy, Debug)]
    pub struct Script;

    impl Loader for Script {
        type Simulation = GameSimulation;

        fn load(&mut self, welcome: &Welcome) -> Result<GameSimulation, Fault> {
            let source = welcome.source.as_ref().ok_or_else(|| {
                Fault::new(format!("{} is written in Rust, and needs its rules", welcome.room.game))
            })?;
            let declaration = Declaration::from_server(&welcome.declaration).map_err(Fault::new)?;
            Game::from_server(source, declaration)?.simulation(welcome.seed, None)
        }
    }

    impl Room<Script> {
        /// The predicted present. Ask anew for each picture.
        pub fn state(&mut self) -> Result<Value, Fault> {
            read(self.predict()?)
        }

        /// The newest state that no late event can change, and its frame. Declare winners from this.
        pub fn final_state(&mut self) -> Result<(Frame, Value), Fault> {
            let predictor = self.predictor()?;
            Ok((predictor.final_frame(), read(predictor.final_state())?))
        }
    }

    fn read(game: &mut GameSimulation) -> Result<Value, Fault> {
        serde_json::from_str(&game.save()?).map_err(Fault::new)
    }
}
