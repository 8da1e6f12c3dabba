#pragma once

namespace gangway::simulator::gcn {

class Translation;

/// Between s_set_gpr_idx_on and s_set_gpr_idx_off, M0 is added to the numbers of vector registers.
/// Compilers put only moves there, and no branch, so the mode is followed while a block is decoded
/// and costs other code nothing. Anything else there is a Lack.
void follow_indexing(Translation &translation, bool &is_indexing);

} // namespace gangway::simulator::gcn
