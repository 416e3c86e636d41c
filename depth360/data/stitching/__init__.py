"""Matterport3D panoramas from the official download's skybox faces and depth views."""
