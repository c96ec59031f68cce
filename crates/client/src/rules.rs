//! The rules of a room whose game is not in Rust: none, or JavaScript.

use thinwire_native::wire::Welcome;
use thinwire_rollback::Simulation;

use crate::{Fault, Loader};

/// The rules of a relay game, which has none.
#[derive(Clone, Copy, Debug)]
pub struct NoRules;

impl Loader for NoRules {
    type Simulation = Box<dyn Simulation + Send>;

    fn load(&mut self, welcome: &Welcome) -> Result<Self::Simulation, Fault> {
        Err(Fault::new(format!("{} is a rollback game, and needs its rules", welcome.room.game)))
    }
}

#[cfg(feature = "script")]
pub use script::Script;

#[cfg(feature = "script")]
mod script {
    use thinwire_script::{Game, GameSimulation};

    use super::{Fault, Loader, Welcome};
    use crate::Declaration;

    /// Whichever JavaScript rules the server sends, run on QuickJS.
    ///
    /// A room with these rules is not `Send`: keep it on one thread, such as in a `LocalSet`.
    /// That thread needs a stack of 2 MiB, which Rust gives every thread that it spawns. The main
    /// thread on Windows has half of that.
    #[derive(Clone, Copy, Debug)]
    pub struct Script;

    impl Loader for Script {
        type Simulation = GameSimulation;

        fn load(&mut self, welcome: &Welcome) -> Result<GameSimulation, Fault> {
            let source = welcome.source.as_ref().ok_or_else(|| {
                Fault::new(format!("{} is written in Rust, and needs its rules", welcome.room.game))
            })?;
            let declaration = Declaration::from_server(&welcome.declaration).map_err(Fault::new)?;
            let game = Game::from_server(source, declaration)?;
            game.simulation_with(welcome.seed, &welcome.room.options, None)
        }
    }
}
