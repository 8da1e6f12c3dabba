/// The names of the PTX lexer, as the interpreter uses them.
#pragma once

#include "formats/ptx/lexer.hpp"

namespace gangway::simulator::ptx {

using formats::ptx::BadCode, formats::ptx::Lexer, formats::ptx::Literal, formats::ptx::stem_of,
    formats::ptx::Token;

} // namespace gangway::simulator::ptx
