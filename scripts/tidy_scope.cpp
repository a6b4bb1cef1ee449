// A Clang plugin for scripts/tidy.py. It keeps clang-tidy's checks to the project's own
// declarations.
//
// clang-tidy 19 runs every check on the standard library, GoogleTest and Boost too, and only then
// discards what it found in system headers. That is most of its time. The checks can still follow a
// call or a type into those headers.

#include <memory>
#include <string>
#include <vector>

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

class ScopeSetter : public clang::ASTConsumer {
 public:
  void HandleTranslationUnit(clang::ASTContext& context) override {
    const clang::SourceManager& sources = context.getSourceManager();
    std::vector<clang::Decl*> own;
    // This leaves the precompiled header's declarations unread. They are all in system headers.
    for (clang::Decl* const declaration : context.getTranslationUnitDecl()->noload_decls()) {
      const clang::SourceLocation place = sources.getExpansionLoc(declaration->getLocation());
      if (place.isValid() && !sources.isInSystemHeader(place)) own.push_back(declaration);
    }
    context.setTraversalScope(own);
  }
};

class ScopePlugin : public clang::PluginASTAction {
 public:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<ScopeSetter>();
  }

  bool ParseArgs(const clang::CompilerInstance& /*compiler*/,
                 const std::vector<std::string>& /*arguments*/) override {
    return true;
  }

  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<ScopePlugin> registration("own-code",
                                                                   "Skip system headers");

}  // namespace
