// A plugin that keeps clang-tidy to the project's own code. Without it, most of clang-tidy's time
// goes to checking system headers, whose findings it then discards.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

bool is_in_system_header(const clang::Decl &declaration) {
  const clang::SourceManager &sources = declaration.getASTContext().getSourceManager();
  return sources.isInSystemHeader(sources.getExpansionLoc(declaration.getLocation()));
}

class Narrower final : public clang::ASTConsumer {
public:
  /// Clang still parses those that it may need: constexpr ones, and those that deduce their type.
  bool shouldSkipFunctionBody(clang::Decl *function) override {
    return is_in_system_header(*function) && !function->isTemplated();
  }

  void HandleTranslationUnit(clang::ASTContext &context) override {
    std::vector<clang::Decl *> own;
    for (clang::Decl *declaration : context.getTranslationUnitDecl()->noload_decls())
      if (!is_in_system_header(*declaration))
        own.push_back(declaration);
    context.setTraversalScope(own);
  }
};

class Action final : public clang::PluginASTAction {
protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &compiler,
                                                        llvm::StringRef) override {
    compiler.getFrontendOpts().SkipFunctionBodies = true;
    return std::make_unique<Narrower>();
  }

  bool ParseArgs(const clang::CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }

  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<Action> registration("own-code", "skips system headers");

} // namespace
