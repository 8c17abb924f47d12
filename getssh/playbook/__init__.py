"""A session's changes as an Ansible playbook."""
